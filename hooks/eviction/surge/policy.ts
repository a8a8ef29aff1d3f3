// The whole surge policy: (what Metacontroller observed, now) → (children, status, resyncAfterSeconds).
import type { ScalerStatus, SyncRequest } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import type { CompositeResponse } from '../../../schemas/metacontroller.js';
import { secondsUntil } from '../../kube/time.js';
import { growRaise, holdRaise, replicaSurge } from '../replicas/plan.js';
import { wasReset } from '../replicas/stamp.js';
import { createStandIns } from '../stand-ins/create.js';
import { reviewStandIns } from '../stand-ins/review.js';
import { chooseMode } from './mode.js';
import { delay, refusal } from './obstacles.js';
import { observe } from './situation.js';
import { statusOf } from './status.js';

/** A surge that has outlived its cooldown is looked at this often, so that a stuck one shows in the metrics. */
const OVERDUE_RESYNC_SECONDS = 30;

export function decide(request: SyncRequest, now: number): CompositeResponse<ScalerStatus, KubeObject> {
  const situation = observe(request, now);
  const { scaler, target, isBlocked } = situation;

  const isReset = !!target?.raise && wasReset(target.workload, target.raise);
  const lastReset = isReset ? now : Date.parse(scaler.status?.lastResetTime ?? '');
  const mode = chooseMode(situation, lastReset);

  // What was added before is kept or given back, whatever the mode is now and whatever is wrong.
  let extra = isReset ? 0 : holdRaise(situation, mode);
  let standIns = reviewStandIns(situation);

  // More is added only for an eviction that is waiting.
  let problem = refusal(situation);
  if (isBlocked && !problem) {
    if (mode.name === 'Replicas') ({ extra, problem } = growRaise(situation, extra, lastReset));
    else ({ standIns, problem } = createStandIns(situation, standIns, extra));
  }

  const isOpen = standIns.filter(({ phase }) => phase === 'Ready').length >= Math.max(1, situation.need);
  const asked = standIns.filter(({ phase }) => phase === 'Creating').map(({ since }) => since);
  if (isBlocked && !isOpen) problem ??= delay(situation, Math.min(...asked));

  const children = [
    ...standIns.map(({ pod }) => pod),
    ...(target && extra > 0 ? [replicaSurge(scaler, target, extra)] : []),
  ];
  const isWatching = children.length > 0 || isBlocked || situation.displaced.length > 0;
  const deadlines = [situation.cooldownEnd, ...standIns.flatMap(({ reviewAt }) => reviewAt)];
  return {
    children,
    status: statusOf(situation, { mode, extra, standIns, problem, lastReset }),
    resyncAfterSeconds: isWatching ? (secondsUntil(deadlines, now) ?? OVERDUE_RESYNC_SECONDS) : undefined,
  };
}
