// How a raised workload remembers its baseline.
//
// The stamp is a pair of labels. A Deployment copies its annotations to its ReplicaSets, from where `rollout undo` brings
// old ones back and drops current ones. It does neither to labels.
import type { Raise } from '../../../schemas/eviction.js';
import type { Workload } from '../../../schemas/kubernetes.js';
import { digest } from '../../kube/names.js';

export const BASELINE = 'understudy.internal/baseline-replicas';
export const RAISED_TO = 'understudy.internal/surge-replicas';

export const replicasOf = (workload: Workload) => workload.spec.replicas ?? 1;

function stamped(workload: Workload, label: string): number | undefined {
  const text = workload.metadata.labels?.[label];
  return text && /^\d{1,10}$/.test(text) ? Number(text) : undefined;
}

/** The replicas are still the value that we set. */
export const isRaised = (workload: Workload) =>
  stamped(workload, RAISED_TO) === replicasOf(workload) &&
  (stamped(workload, BASELINE) ?? Infinity) < replicasOf(workload);

/** Any count that we did not set is the baseline. */
export const baselineOf = (workload: Workload) =>
  (isRaised(workload) ? stamped(workload, BASELINE) : undefined) ?? replicasOf(workload);

/** We raised it, and someone put it back. */
export const wasReset = (workload: Workload, raise: Raise) =>
  replicasOf(workload) === raise.baseline && (raise.applied === true || stamped(workload, BASELINE) === raise.baseline);

/** The name of a workload's ReplicaSurge. */
export function surgeName(kind: string, name: string): string {
  const full = `${kind.toLowerCase()}-${name}`;
  return full.length <= 253 ? full : full.slice(0, 240) + digest(name, 13);
}
