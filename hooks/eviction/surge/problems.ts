// Every reason for which we cannot help. Each message gives the cause, then the remedy.
import { quote } from '../../../schemas/validate.js';

const MESSAGES = {
  NoPdb: (name: string) =>
    `There is no PodDisruptionBudget named ${name}. Create one, or name this object after the budget that it serves.`,
  EmptyTarget: () =>
    'surgeMode Replicas needs a target. Set spec.targetKind and spec.targetName, or use surgeMode Auto or StandIn.',
  InvalidTarget: (kind: string) =>
    `spec.targetKind is ${quote(kind)}. Set it to deployment or statefulset, or leave the target out to use stand-ins.`,
  MissingTarget: (kind: string, name: string) =>
    `There is no ${kind} named ${quote(name)}. Correct spec.targetName, or leave the target out to use stand-ins.`,
  Suspended: () => 'spec.suspend is true, so no pod is added. Set it to false to resume.',
  BudgetForbidsEviction: (annotation: string) =>
    'The budget allows no pod to be unavailable, which may mean "never evict", so a namespace-wide opt-in skips it. ' +
    `To drain it with stand-ins, annotate the budget with ${annotation}=true.`,
  OverlappingBudgets: (pod: string, budgets: string[]) =>
    `The budgets ${budgets.join(' and ')} select pod ${pod}, and the API server never evicts a pod that has more than ` +
    'one. Narrow their selectors.',
  BudgetExceedsReplicas: (desired: number, size: number) =>
    `The budget asks for ${desired} healthy pods, but its workloads have ${size} replicas. Lower minAvailable, or add replicas.`,
  UnsupportedOwner: (pod: string, workload: string) =>
    `Pod ${pod} belongs to ${workload}, and only a ReplicaSet's pod can have a stand-in. ` +
    'If that is a StatefulSet, name it in spec.targetKind and spec.targetName, with surgeMode Auto or Replicas.',
  NotTargetsPod: (pod: string, target: string) =>
    `Pod ${pod} does not belong to ${target}, the only workload that is scaled. Correct the target, or use stand-ins.`,
  NoTemplate: () =>
    "A stand-in is made from the displaced pod's ReplicaSet, which is not known. " +
    'Evict the pod or cordon its node, rather than patching spec.lastEviction.',
  SurgeNotAllowed: (cause: string) =>
    `${cause}, so no second pod is started. To allow one, set spec.maxSurge to 1 or more.`,
  ScalingCannotOpenBudget: (cap: number) =>
    `The budget rises with the replicas, so ${cap} more would not open it. ` +
    'Use stand-ins (surgeMode Auto, for a Deployment), an integer minAvailable, or a larger spec.maxSurge.',
  ReplicasReset: (target: string) =>
    `Another writer put the replicas of ${target} back, so they are left alone for one cooldown. ` +
    'Use stand-ins (surgeMode Auto, for a Deployment), or have that writer ignore spec.replicas.',
  SurgeNotApplied: (target: string) =>
    `${target} has not been raised. Check that the API server can reach the understudy-replicas webhook, ` +
    "and read the workload's events.",
  PodRefused: (words: string) =>
    `A new pod cannot be created: ${words} Raise the quota, or relax the policy that refuses it.`,
  Unschedulable: (pod: string, words: string) => `Pod ${pod} cannot be scheduled: ${words} Add a node that fits it.`,
  PodNotSelected: (pod: string) =>
    `The budget does not select stand-in ${pod}, so it does not count. Select on labels that the pod template has.`,
  PodNotReady: (pod: string) => `Pod ${pod} has not become Ready. Read its events and logs.`,
};

export type Reason = keyof typeof MESSAGES;
export const REASONS = Object.keys(MESSAGES) as Reason[];

export interface Problem {
  reason: Reason;
  message: string;
}

export function problem<R extends Reason>(reason: R, ...details: Parameters<(typeof MESSAGES)[R]>): Problem {
  const write = MESSAGES[reason] as (...details: unknown[]) => string;
  return { reason, message: write(...details) };
}
