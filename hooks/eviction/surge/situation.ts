// Turns a sync request into the facts that the policy reads. Nothing is decided here.
import { type Attempt, type Raise, type Scaler, SURGE_GROUP, type SyncRequest } from '../../../schemas/eviction.js';
import type { Budget, Claim, Pod, Workload } from '../../../schemas/kubernetes.js';
import { isLive, isReady } from '../../kube/pods.js';
import { matcher } from '../../kube/selector.js';
import { named, objectsIn } from '../../protocol/metacontroller.js';
import { desiredHealthy, isRelative } from '../budget.js';
import { workloadOf } from '../owners.js';
import { baselineOf, surgeName } from '../replicas/stamp.js';
import { cooldownEnd, cooldownMs, isHandled, isHandWritten, targetOf, timeOf } from '../spec.js';

export interface Target {
  kind: 'Deployment' | 'StatefulSet';
  /** `Kind/name`, as `workloadOf` gives it. */
  key: string;
  workload: Workload;
  baseline: number;
  /** Our ReplicaSurge for it, and when that was made. */
  raise?: Raise;
  raisedAt?: number;
}

export interface Displaced {
  pod: Pod;
  attempt: Attempt;
}

export interface Situation {
  scaler: Scaler;
  now: number;
  cooldownEnd: number;
  budget?: Budget;
  target?: Target;
  /** By `Kind/name`: the target, and the owners of pods with a recorded attempt. */
  workloads: Map<string, Workload>;
  claims: Claim[];
  /** The request carries no pods, so only the budget's own status can be read. */
  isBlind: boolean;
  /** The workloads' own live pods under the budget. */
  pods: Pod[];
  /** Our pods, but for those that are terminating. */
  standIns: Pod[];
  /** Our pods that are terminating. */
  closing: Pod[];
  takenNames: Set<string>;
  /** Live pods, stand-ins too, with an attempt inside the cooldown. The longest waiting come first. */
  displaced: Displaced[];
  isDisplaced: (pod: Pod) => boolean;
  /** The workloads' replicas, without our surge. */
  size: number;
  desiredHealthy: number;
  /** Extra Ready pods that it takes for every displaced pod to go. */
  need: number;
  /** An eviction is waiting for the budget. */
  isBlocked: boolean;
}

export function observe({ parent: scaler, children, related }: SyncRequest, now: number): Situation {
  const { namespace, name } = scaler.metadata;
  const budget = named(objectsIn(related?.['PodDisruptionBudget.policy/v1'], namespace), name);
  const workloads = new Map<string, Workload>();
  for (const kind of ['Deployment', 'StatefulSet', 'ReplicaSet'] as const) {
    for (const workload of objectsIn(related?.[`${kind}.apps/v1`], namespace)) {
      workloads.set(`${kind}/${workload.metadata.name}`, workload);
    }
  }
  const target = findTarget(scaler, workloads, children);

  const ours = objectsIn(children?.['Pod.v1'], namespace);
  const ourNames = new Set(ours.map((pod) => pod.metadata.name));
  const standIns = ours.filter((pod) => !pod.metadata.deletionTimestamp);
  const byHand = isHandWritten(scaler) ? scaler.spec?.lastEviction : undefined;
  const visible = objectsIn(related?.['Pod.v1'], namespace);
  const isBlind = !related?.['Pod.v1'] || (visible.length === 0 && !!byHand);
  // The pods were asked for with the selector of the last attempt, which may have been edited since.
  const isSelected = matcher(budget?.spec?.selector ?? {});
  const pods = visible.filter(
    (pod) => isLive(pod) && !ourNames.has(pod.metadata.name) && isSelected(pod.metadata.labels),
  );

  const displaced = findDisplaced(scaler, [...pods, ...standIns.filter(isLive)], byHand, now);
  const displacedPods = new Set(displaced.map(({ pod }) => pod));
  const size = sizeOf(pods, standIns, workloads, target);
  const desired = budget ? healthyGoal(budget, size) : 0;
  const staying = pods.filter((pod) => isReady(pod) && !displacedPods.has(pod)).length;
  const need = isBlind ? 0 : Math.max(0, Math.min(desired, size) - staying);
  const end = cooldownEnd(scaler);

  return {
    scaler,
    now,
    cooldownEnd: end,
    budget,
    target,
    workloads,
    claims: objectsIn(related?.['PersistentVolumeClaim.v1'], namespace),
    isBlind,
    pods,
    standIns,
    closing: ours.filter((pod) => pod.metadata.deletionTimestamp),
    takenNames: new Set([...ourNames, ...visible.map((pod) => pod.metadata.name)]),
    displaced,
    isDisplaced: (pod) => displacedPods.has(pod),
    size,
    desiredHealthy: desired,
    need,
    isBlocked: isBlind
      ? !!budget && !budget.status?.disruptionsAllowed && now < end && !isHandled(scaler)
      : displaced.length > 0 && need > 0,
  };
}

function findTarget(
  scaler: Scaler,
  workloads: Map<string, Workload>,
  children: SyncRequest['children'],
): Target | undefined {
  const wanted = targetOf(scaler);
  const key = `${wanted?.kind}/${wanted?.name}`;
  const workload = workloads.get(key);
  if (!wanted || !workload) return undefined;
  const surge = named(
    objectsIn(children?.[SURGE_GROUP], scaler.metadata.namespace),
    surgeName(wanted.kind, wanted.name),
  );
  const raisedAt = Date.parse(surge?.metadata.creationTimestamp ?? '');
  return { kind: wanted.kind, key, workload, baseline: baselineOf(workload), raise: surge?.spec, raisedAt };
}

/** A `lastEviction` that was written by hand has no UID, and counts for the pod that it names. */
function findDisplaced(scaler: Scaler, pods: Pod[], byHand: Partial<Attempt> | undefined, now: number): Displaced[] {
  const records = new Map(Object.entries(scaler.spec?.evictions ?? {}));
  const { podName, evictionTime } = byHand ?? {};
  const found: Displaced[] = [];
  for (const pod of pods) {
    const { name, uid = '' } = pod.metadata;
    const attempt = name === podName && evictionTime ? { podName, evictionTime } : records.get(uid);
    if (attempt && now < timeOf(attempt) + cooldownMs(scaler)) found.push({ pod, attempt });
  }
  return found.sort(
    (a, b) => waitingSince(a) - waitingSince(b) || a.pod.metadata.name.localeCompare(b.pod.metadata.name),
  );
}

export const waitingSince = ({ attempt }: Displaced) => Date.parse(attempt.firstEvictionTime ?? attempt.evictionTime);

/** A workload that we were not shown counts as many replicas as it has pods. */
function sizeOf(pods: Pod[], standIns: Pod[], workloads: Map<string, Workload>, target: Target | undefined): number {
  const counts = new Map(standIns.map((pod) => [workloadOf(pod), 0]));
  for (const key of pods.map(workloadOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  let size = 0;
  for (const [key, count] of counts) {
    const workload = workloads.get(key);
    size += key === target?.key ? target.baseline : workload ? baselineOf(workload) : count;
  }
  return size;
}

/** The status misses a workload that has only stand-ins left, and our count misses the gaps in one we were not shown. */
const healthyGoal = (budget: Budget, size: number) =>
  Math.max(desiredHealthy(budget, size), isRelative(budget) ? (budget.status?.desiredHealthy ?? 0) : 0);
