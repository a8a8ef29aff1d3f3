// All that code outside this folder may know of the feature. Nothing here writes to a cluster.
import type { Scaler, SyncRequest } from '../../schemas/eviction.js';
import type { Budget, Claim, Pod, Workload } from '../../schemas/kubernetes.js';
import { conditionOf } from '../kube/pods.js';
import { instantOf, timestamp } from '../kube/time.js';
import { withWorkloadSelector } from './attempts/gather.js';
import { attemptOn, autoscalerOf, type Hpa } from './attempts/records.js';
import { cooldownEnd } from './last-eviction.js';
import { type Defaults, type Options, optionsOf } from './options.js';
import { replicaSetOf, workloadOf } from './owners.js';
import { baselineOf } from './replicas/baseline.js';
import { budgetsOf, memberOf } from './serving.js';
import { attemptsOf, expiryOf, waitingSince } from './spec.js';
import { capOf } from './surge/cap.js';
import { MODE_REASONS } from './surge/mode.js';
import type { Observed } from './surge/observe.js';
import { decide } from './surge/policy.js';
import { type Problem, problem } from './surge/problems.js';
import { situationOf } from './surge/situation.js';

// Which scaler serves a pod, with which options, and what its sync hook sees.
export { readWorkload } from './attempts/gather.js';
export { caresAboutAutoscalers, type Hpa } from './attempts/records.js';
export { desiredHealthy, share } from './budget.js';
export { customize } from './customize.js';
export { ENABLE } from './generated/opt-in.js';
export { generatedScaler } from './generated/scaler.js';
export { ANNOTATIONS, type Defaults, type Options, optionsOf } from './options.js';
export { replicaSetOf, workloadOf } from './owners.js';
export { budgetsOf, memberOf, scalerFor } from './serving.js';
export { startDurationMs } from './startup.js';
export type { Problem } from './surge/problems.js';

// Signs of life.
export { HEARTBEAT, heartbeatAgeIn, PING } from './ping.js';

// The marks that an uninstall removes.
export { SURGE_AHEAD } from './attempts/ahead-limits.js';
export { DRAINING_SINCE } from './attempts/ahead.js';
export { GENERATED } from './generated/marks.js';
export { SURGE_ANNOTATION } from './replicas/apply.js';
export { BASELINE, baselineOf, RAISED_TO } from './replicas/baseline.js';
export { unmark } from './stand-ins/marks.js';

/** A displaced pod may yet start a surge, until its cooldown ends. */
export const mayYetSurge = (scaler: Scaler, now: number) =>
  now < cooldownEnd(scaler) &&
  (!!scaler.status?.displacedPods || scaler.status?.observedGeneration !== scaler.metadata.generation);

/** An eviction that someone has tried, and that has not gone through. */
export interface Wait {
  namespace: string;
  pod: string;
  node?: string;
  /** `Kind/name` */
  workload?: string;
  /** Held by us, until the deadline at the latest, or blocked by a budget. */
  state: 'Held' | 'Blocked';
  waitsFor: string;
  since: string;
  deadline?: string;
  requestedBy?: string;
}

/** The scaler may still list a pod that has gone. */
export function waitsOf(scaler: Scaler, now: number): Wait[] {
  const { namespace, name } = scaler.metadata;
  const ready = conditionOf(scaler, 'Ready');
  const trouble = ready?.status === 'False' ? ` (${ready.reason}: ${ready.message})` : '';
  const limitMs = optionsOf({ scaler, defaults: {} }).maxHoldSeconds * 1000;
  return attemptsOf(scaler)
    .filter((attempt) => !attempt.isAhead && !attempt.admittedTime && now < expiryOf(scaler, attempt))
    .map((attempt): Wait => {
      const { podName: pod, node, workload, requestedBy, heldTime, budget = name } = attempt;
      const common = { namespace, pod, node, workload, requestedBy, since: timestamp(waitingSince(attempt)) };
      if (!heldTime) return { ...common, state: 'Blocked', waitsFor: `the budget ${budget}${trouble}` };
      const deadline = timestamp(instantOf(heldTime) + limitMs);
      return { ...common, state: 'Held', waitsFor: `an extra pod${trouble}`, deadline };
    });
}

/** How a workload's floor is kept. */
export interface Protection {
  /**
   * ExtraPod: up to `cap` stand-ins at a time. If they find no room or quota, the pods go in turn.
   * InTurn: an eviction below the floor, or below the replicas minus one, waits for the sibling that left before it.
   * None: the pod goes at once.
   */
  by: 'ExtraPod' | 'InTurn' | 'None';
  cap: number;
  /** Why there is no extra pod. */
  why?: Problem;
}

interface Member {
  pod: Pod;
  workload: Workload;
  /** The claims of the pod's namespace. */
  claims: Claim[];
  options: Options;
}

export function protectionOf({ pod, workload, claims, options }: Member): Protection {
  const { name } = workload.metadata;
  const observed = { scaler: { metadata: { name } }, claims, optionsFor: () => options } as unknown as Observed;
  const pinnedTo = workload.spec.template?.spec?.nodeName;
  let cap = capOf(observed, pod, workload);
  if (pinnedTo) cap = problem('PinnedToNode', workloadOf(pod), pinnedTo);
  if (!replicaSetOf(pod)) cap = problem('UnsupportedOwner', pod.metadata.name, workload.kind ?? '', name, name);
  if (typeof cap === 'number') return { by: 'ExtraPod', cap };
  return { by: baselineOf(workload) > 1 ? 'InTurn' : 'None', cap: 0, why: cap };
}

interface Surroundings {
  /** The budgets and the autoscalers of the scaler's namespace. */
  budgets: Budget[];
  hpas: Hpa[];
  /** The pods' workload, if it has a floor. */
  workload?: Workload;
}

/** A copy of the scaler, as it would be if someone had just tried to evict these pods. */
export function withAttempts(scaler: Scaler, pods: Pod[], { budgets, hpas, workload }: Surroundings, now: number) {
  const surroundings = { autoscaler: autoscalerOf(scaler, hpas) };
  const records = pods.map((pod) => {
    const attempt = attemptOn(pod, { scaler, budgets: budgetsOf(memberOf(pod), budgets), surroundings }, now);
    return [pod.metadata.uid ?? '', workload ? withWorkloadSelector(attempt, workload) : attempt] as const;
  });
  const { podName, evictionTime } = records[0]?.[1] ?? {};
  const spec = { ...scaler.spec, evictions: Object.fromEntries(records), lastEviction: { podName, evictionTime } };
  return { ...scaler, spec } satisfies Scaler;
}

export interface Rehearsal {
  extraPods: number;
  mode?: string;
  /** Why it cannot help. */
  reason?: string;
  message?: string;
}

/** The pods that the sync hook would add for this request. */
export function rehearsalOf(request: SyncRequest, now: number, defaults: Defaults): Rehearsal {
  const { status } = decide(request, now, defaults);
  const ready = conditionOf({ status }, 'Ready');
  const extraPods = (status.desiredReplicas ?? 0) - (status.minReplicas ?? 0);
  // A bad annotation is reported, but stops no surge.
  const isHelping = ready?.status === 'True' || (ready?.reason === 'InvalidAnnotation' && extraPods > 0);
  return isHelping
    ? { extraPods, mode: status.mode }
    : { extraPods: 0, reason: ready?.reason, message: ready?.message };
}

/** The sync hook's decision in words, by title. */
export function explanationOf(request: SyncRequest, now: number, defaults: Defaults): [string, string][] {
  const { scaler, budget, target, displaced, isDisplaced, goals } = situationOf(request, now, defaults);
  const { status, resyncAfterSeconds } = decide(request, now, defaults);
  const ready = conditionOf({ status }, 'Ready');
  const needs = goals.map(({ title, need, minAvailable, pods, counts }) => {
    const staying = pods.filter((pod) => counts(pod) && !isDisplaced(pod)).length;
    return `${need} = ${minAvailable} for ${title} - ${staying} Ready and staying`;
  });
  const reasons: Record<string, string> = MODE_REASONS;
  const rows = {
    Decision: `${ready?.reason}: ${ready?.message}`,
    Mode: `${status.mode}, because ${reasons[status.modeReason ?? ''] ?? status.modeReason}`,
    Serves: status.serves,
    Floor: status.minAvailable?.toString(),
    Budget: budget && `allows ${budget.status?.disruptionsAllowed ?? 0} disruptions now`,
    Target: target && `${target.key}, baseline ${target.baseline}, desired ${status.desiredReplicas}`,
    Displaced:
      displaced.map(({ pod }) => pod.metadata.name).join(', ') || 'no pod has an eviction attempt inside the cooldown',
    Need: needs.join('; '),
    'Stand-ins': status.standIns?.map(({ name, phase }) => `${name} (${phase})`).join(', '),
    'Next sync': resyncAfterSeconds ? `in ${Math.ceil(resyncAfterSeconds)} s, or on a change` : 'on a change',
    Warning:
      scaler.status?.observedGeneration !== scaler.metadata.generation &&
      'the stored status is behind the spec: if that lasts, Metacontroller is not reaching the hook',
  };
  return Object.entries(rows).flatMap(([title, text]): [string, string][] => (text ? [[title, text]] : []));
}
