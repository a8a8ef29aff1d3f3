import type { Pod } from '../../../schemas/kubernetes.js';
import { workloadOf } from '../../eviction/inspect.js';

export function groupBy<T, K>(items: T[], keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** `namespace/Kind/name` */
export const workloadKey = (pod: Pod) => `${pod.metadata.namespace}/${workloadOf(pod)}`;
