// Replicas mode: a ReplicaSurge says how many replicas the target gets on top of its baseline.
import { type Raise, REPLICA_SURGES } from '../../../../schemas/eviction.js';
import { isReady } from '../../../kube/pods.js';
import { timestamp } from '../../../kube/time.js';
import { hasSeenRise, isBeyondOrdinals, isRaised, replicasOf, surgeName, wasReset } from '../../model/baseline.js';
import { WRITE_MS } from '../../model/durations.js';
import type { Target } from '../../model/observe.js';
import { problem } from '../../model/problems.js';
import type { Situation } from '../../model/situation.js';
import { cooldownMs } from '../../model/spec.js';
import type { SurgeMode } from '../mode.js';
import { growRaise, podsOf } from './grow.js';
import { lastResetOf } from './reset.js';

export const planReplicas: SurgeMode = (situation, { isChosen, mayGrow }) => {
  const { scaler, target, now } = situation;
  const reset = lastResetOf(situation);
  const status = { lastResetTime: reset.at === undefined ? undefined : timestamp(reset.at) };
  if (!target) return { children: [], extraPods: 0, status, wakeAt: [] };

  const held = holdRaise(situation, target, isChosen);
  const isPaused = reset.at !== undefined && now < reset.at + cooldownMs(scaler);
  const paused = { extraPods: held, refusal: problem('ReplicasReset', target.key, target.kind === 'Deployment') };
  const grow = () => (isPaused ? paused : growRaise(situation, target, held));
  const { extraPods, refusal } = mayGrow && target.baseline > 0 ? grow() : { extraPods: held, refusal: undefined };

  const { baseline, workload, raise, raisedAt = now } = target;
  const wanted =
    extraPods > 0 ? { baseline, replicas: baseline + extraPods, applied: hasSeenRise(workload, raise) } : undefined;
  // A stale sync can overwrite the status. So the ReplicaSurge that shows a reset stays, doing nothing, until the
  // stored status holds the time of that reset.
  const spec = reset.isNew ? raise : wanted;
  const isLate = !!raise && !isRaised(workload) && now - raisedAt >= WRITE_MS;
  return {
    children: spec ? [replicaSurge(scaler.metadata.namespace, target, spec)] : [],
    extraPods,
    refusal,
    delay: isLate ? problem('SurgeNotApplied', target.key) : undefined,
    status,
    wakeAt: reset.isNew ? [now + 1000] : [],
  };
};

/** A raise does not shrink until the cooldown has ended, since the next eviction may follow. */
function holdRaise(situation: Situation, target: Target, isChosen: boolean): number {
  const { displaced, podsObserved, isAvailable, cooldownEnd, deadline, now } = situation;
  const { raise, baseline, workload } = target;
  const requested = raise?.baseline === baseline && !wasReset(workload, raise) ? raise.replicas - baseline : 0;
  // With no ReplicaSurge of ours, a raised target is on its way down. A pod that is displaced meanwhile stops that.
  const present = displaced.length > 0 ? replicasOf(workload) - baseline : 0;
  const extraPods = Math.max(requested, present);

  const isAwaited = now < deadline && podsOf(situation, target).filter(isAvailable).length <= baseline;
  if (now >= cooldownEnd) return isAwaited || needsExtraOrdinal(situation, target) ? extraPods : 0;
  if (isChosen || !podsObserved) return extraPods;
  // Stand-ins have taken over, so replicas that are not Ready make room for them.
  return Math.min(extraPods, Math.max(0, podsOf(situation, target).filter(isReady).length - baseline));
}

/** A StatefulSet scales down by ordinal, so it would remove a Ready pod while the replacement is still starting. */
export function needsExtraOrdinal(situation: Situation, target: Target): boolean {
  const ready = podsOf(situation, target).filter(isReady);
  const leaving = ready.filter((pod) => isBeyondOrdinals(pod, target.workload, target.baseline)).length;
  const [goal] = situation.goals;
  const left = (goal ? goal.pods.filter(isReady) : ready).length - leaving;
  return leaving > 0 && left < (goal?.minAvailable ?? target.baseline);
}

const replicaSurge = (namespace: string, { kind, workload }: Target, spec: Raise) => ({
  apiVersion: REPLICA_SURGES.apiVersion,
  kind: 'ReplicaSurge',
  metadata: { name: surgeName(kind, workload.metadata.name), namespace },
  spec,
});
