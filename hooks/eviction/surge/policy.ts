// The whole surge policy: (what Metacontroller observed, now) → (children, status, resyncAfterSeconds).
import type { ScalerStatus, SyncRequest } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import type { CompositeResponse } from '../../../schemas/metacontroller.js';
import { secondsUntil } from '../../kube/time.js';
import { findReset, growRaise, holdRaise, replicaSurge } from '../replicas/plan.js';
import { createStandIns, successionOf } from '../stand-ins/create.js';
import { stuckTimes } from '../stand-ins/heirs.js';
import { reviewStandIns } from '../stand-ins/review.js';
import { chooseMode } from './mode.js';
import { delay, refusal } from './obstacles.js';
import { observe } from './situation.js';
import { statusOf } from './status.js';

/** A surge that has outlived its cooldown is looked at this often, so that a stuck one shows in the metrics. */
const OVERDUE_RESYNC_SECONDS = 30;

export function decide(request: SyncRequest, now: number): CompositeResponse<ScalerStatus, KubeObject> {
  const situation = observe(request, now);
  const { isBlocked } = situation;

  const reset = findReset(situation);
  const mode = chooseMode(situation, reset.at);

  // What was added before is kept or given back, whatever the mode is now and whatever is wrong.
  let extra = holdRaise(situation, mode);
  let standIns = reviewStandIns(situation);

  // More is added only for an eviction that is waiting.
  let problem = refusal(situation);
  if (isBlocked && !problem) {
    if (mode.name === 'Replicas') ({ extra, problem } = growRaise(situation, extra, reset.at));
    else ({ standIns, problem } = createStandIns(situation, standIns, extra));
  }

  const isOpen =
    standIns.filter(({ phase, covers }) => covers && phase === 'Ready').length >= Math.max(1, situation.need);
  const asked = standIns.filter(({ phase }) => phase === 'Creating').map(({ since }) => since);
  if (isBlocked && !isOpen) problem ??= delay(situation, Math.min(...asked));

  const surge = reset.evidence ?? replicaSurge(situation, extra);
  const children = [...standIns.map(({ pod }) => pod), ...(surge ? [surge] : [])];
  const isWatching = children.length > 0 || isBlocked || situation.displaced.length > 0;
  const deadlines = [situation.cooldownEnd, ...standIns.flatMap(({ reviewAt }) => reviewAt)];
  if (standIns.length > 0) deadlines.push(...stuckTimes(situation));
  if (isBlocked) deadlines.push(...situation.closing.map(successionOf));
  if (reset.evidence) deadlines.push(now + 1000);
  return {
    children,
    status: statusOf(situation, { mode, extra, standIns, problem, lastReset: reset.at }),
    resyncAfterSeconds: isWatching ? (secondsUntil(deadlines, now) ?? OVERDUE_RESYNC_SECONDS) : undefined,
  };
}
