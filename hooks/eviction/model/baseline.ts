// How a raised workload remembers its baseline: in two labels.
//
// Annotations would not do. A Deployment copies them to its ReplicaSets, from where `rollout undo` brings old ones back.
import type { Raise, ReplicaSurge } from '../../../schemas/eviction.js';
import type { Pod, Workload } from '../../../schemas/kubernetes.js';
import { digest } from '../../kube/names.js';

export const BASELINE = 'understudy.internal/baseline-replicas';
export const RAISED_TO = 'understudy.internal/surge-replicas';

export const replicasOf = (workload: Workload) => workload.spec.replicas ?? 1;

function countIn(workload: Workload, label: string): number | undefined {
  const text = workload.metadata.labels?.[label];
  return text && /^\d{1,10}$/.test(text) ? Number(text) : undefined;
}

/** The replicas are still the value that we set. */
export const isRaised = (workload: Workload) =>
  countIn(workload, RAISED_TO) === replicasOf(workload) &&
  (countIn(workload, BASELINE) ?? Infinity) < replicasOf(workload);

/** Any count that we did not set is the baseline. */
export const baselineOf = (workload: Workload) =>
  (isRaised(workload) ? countIn(workload, BASELINE) : undefined) ?? replicasOf(workload);

/**
 * A ReplicaSurge's `applied`. It is undefined while the workload is still raised from the last surge. We may be about to
 * lower it, and that must not pass for another writer's reset.
 */
export function hasSeenRise(workload: Workload, raise: Raise | undefined): boolean | undefined {
  if (!isRaised(workload)) return false;
  return raise?.applied === undefined ? undefined : true;
}

/** A new ReplicaSurge has seen no rise. It says so all the same if a stale server-side apply has brought a deleted one back. */
export const raiseIn = (surge: ReplicaSurge | undefined): Raise | undefined =>
  surge?.spec?.applied && surge.metadata.generation === 1 ? { ...surge.spec, applied: undefined } : surge?.spec;

/** We raised it, and someone put it back. */
export const wasReset = (workload: Workload, raise: Raise) =>
  replicasOf(workload) === raise.baseline && (raise.applied === true || countIn(workload, BASELINE) === raise.baseline);

/** A StatefulSet with this many replicas deletes this pod, whether it is Ready or not. */
export const isBeyondOrdinals = ({ metadata }: Pod, { kind, spec }: Workload, replicas: number) =>
  kind === 'StatefulSet' && Number(metadata.name.split('-').at(-1)) >= (spec.ordinals?.start ?? 0) + replicas;

/** The name of a workload's ReplicaSurge. */
export function surgeName(kind: string, name: string): string {
  const full = `${kind.toLowerCase()}-${name}`;
  return full.length <= 253 ? full : full.slice(0, 240) + digest(name, 13);
}
