import { isRelative } from '../budget.js';
import { replicaSetOf, workloadOf } from '../owners.js';
import { attemptsOf, isHandWritten } from '../spec.js';
import type { Situation, Target } from './situation.js';

export const MODE_REASONS = {
  Requested: 'spec.surgeMode asks for it',
  NoTarget: 'no target is named',
  StatefulSet: 'a StatefulSet can only be scaled',
  ReplicasReset: "another writer put the target's replicas back within the last hour",
  Autoscaler: "an autoscaler drives the target's replicas",
  RelativeBudget: 'the budget rises with the replicas',
  OtherWorkload: "a displaced pod is not the target's",
  RolloutInProgress: 'the target is in the middle of a rollout',
  StandInsRunning: 'stand-ins are already running',
  TargetScales: 'scaling the target opens the budget',
};
type ModeReason = keyof typeof MODE_REASONS;

export interface Mode {
  name: 'Replicas' | 'StandIn';
  reason: ModeReason;
}

/** A writer that put the replicas back once is likely to do it again. */
const RESET_MEMORY_MS = 3_600_000;

/** Auto scales a named target where that can open the budget and nobody else drives its replicas. */
export function chooseMode(situation: Situation, lastReset: number): Mode {
  const { scaler, budget, target, displaced, standIns, isBlind, isBlocked, now } = situation;
  const replicas = (reason: ModeReason): Mode => ({ name: 'Replicas', reason });
  const standIn = (reason: ModeReason): Mode => ({ name: 'StandIn', reason });

  const { surgeMode = 'Auto' } = scaler.spec ?? {};
  if (surgeMode !== 'Auto') return { name: surgeMode, reason: 'Requested' };
  if (!target) return standIn('NoTarget');
  if (target.kind === 'StatefulSet') return replicas('StatefulSet');
  if (now < lastReset + RESET_MEMORY_MS) return standIn('ReplicasReset');
  if (attemptsOf(scaler)[0]?.autoscaler) return standIn('Autoscaler');
  if (isBlind && isHandWritten(scaler) && (isBlocked || target.raise)) return replicas('TargetScales');
  if (budget && isRelative(budget)) return standIn('RelativeBudget');
  if (displaced.some(({ pod }) => workloadOf(pod) !== target.key)) return standIn('OtherWorkload');
  if (isRollingOut(situation, target)) return standIn('RolloutInProgress');
  if (standIns.length > 0) return standIn('StandInsRunning');
  return replicas('TargetScales');
}

/** Scaling in the middle of a rollout may add a pod of the new revision, which is not known to work. */
function isRollingOut({ pods }: Situation, target: Target): boolean {
  const own = pods.filter((pod) => workloadOf(pod) === target.key);
  return new Set(own.map((pod) => replicaSetOf(pod)?.name)).size > 1;
}
