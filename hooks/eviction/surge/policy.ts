// The whole surge policy: (what Metacontroller observed, now) → (children, status, resyncAfterSeconds).
import type { ScalerStatus, SyncRequest } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import type { CompositeResponse } from '../../../schemas/metacontroller.js';
import { secondsUntil } from '../../kube/time.js';
import { findReset, growRaise, holdRaise, replicaSurge } from '../replicas/plan.js';
import { createStandIns, successionOf } from '../stand-ins/create.js';
import { reviewStandIns, type StandIn, standInDeadlines } from '../stand-ins/review.js';
import { chooseMode } from './mode.js';
import { delay, refusal } from './obstacles.js';
import { observe, type Situation } from './situation.js';
import { statusOf } from './status.js';

/** A surge that has outlived its cooldown is looked at this often, so that a stuck one shows in the metrics. */
const OVERDUE_RESYNC_SECONDS = 30;

export function decide(request: SyncRequest, now: number): CompositeResponse<ScalerStatus, KubeObject> {
  const situation = observe(request, now);
  const reset = findReset(situation);
  const mode = chooseMode(situation, reset.at);

  // What was added before is kept or given back, whatever the mode is now and whatever is wrong.
  let extra = holdRaise(situation, mode);
  let standIns = reviewStandIns(situation);

  // More is added only for an eviction that is waiting.
  let problem = refusal(situation);
  if (situation.isBlocked && !problem) {
    if (mode.name === 'Replicas') ({ extra, problem } = growRaise(situation, extra, reset.at));
    else ({ standIns, problem } = createStandIns(situation, standIns, extra));
    problem ??= delay(situation, standIns, extra);
  }

  const surge = reset.evidence ?? replicaSurge(situation, extra);
  return {
    children: [...standIns.map(({ pod }) => pod), ...(surge ? [surge] : [])],
    status: statusOf(situation, { mode, extra, standIns, problem, lastReset: reset.at }),
    resyncAfterSeconds: reset.evidence ? 1 : nextSync(situation, standIns, extra),
  };
}

/** The seconds until time alone could change the answer. Changes to objects cause their own syncs. */
function nextSync(situation: Situation, standIns: StandIn[], extra: number): number | undefined {
  const { cooldownEnd, displaced, closing, isBlocked, now } = situation;
  if (standIns.length + extra + displaced.length === 0 && !isBlocked) return undefined;
  const deadlines = [cooldownEnd, ...standIns.flatMap(({ reviewAt }) => reviewAt)];
  if (standIns.length > 0) deadlines.push(...standInDeadlines(situation));
  if (isBlocked) deadlines.push(...closing.map(successionOf));
  return secondsUntil(deadlines, now) ?? OVERDUE_RESYNC_SECONDS;
}
