// What the predictions of `check` have in common.
import type { Pod } from '../../../schemas/kubernetes.js';
import { isDrained } from '../../kube/pods.js';
import type { Snapshot } from '../snapshot.js';
import type { Health } from './health.js';

/** The nodes are drained one at a time. */
export interface Drain {
  snapshot: Snapshot;
  /** Absent for every node. */
  nodes?: Set<string>;
  installed: boolean;
  health: Health;
}

export const isOnDrainedNode = ({ nodes }: Drain, pod: Pod) =>
  isDrained(pod) && (nodes?.has(pod.spec?.nodeName ?? '') ?? true);

export function groupPods(pods: Pod[], keyOf: (pod: Pod) => string): Map<string, Pod[]> {
  const groups = new Map<string, Pod[]>();
  for (const pod of pods) {
    const group = groups.get(keyOf(pod)) ?? [];
    groups.set(keyOf(pod), group);
    group.push(pod);
  }
  return groups;
}

export const byNode = (pods: Pod[]) => groupPods(pods, (pod) => pod.spec?.nodeName ?? '');

export const notWorking = ({ health }: Drain) =>
  health.isWorking === false ? { reason: 'NotWorking', message: health.message } : undefined;
