// Turns a stand-in into one of its ReplicaSet's own pods, in two steps.
import type { Pod } from '../../../schemas/kubernetes.js';
import type { DecoratorResponse } from '../../../schemas/metacontroller.js';
import { controllerOf } from '../../kube/pods.js';
import { CHILD_LABEL, isHandedOver, unmark } from '../model/marks.js';

export function handOver(pod: Pod): DecoratorResponse {
  if (controllerOf(pod)?.kind === 'ReplicaSet') return unmark(pod);
  // Without this label, Metacontroller lets go of the pod, and the ReplicaSet adopts it as it would any matching orphan.
  return isHandedOver(pod) ? { labels: { [CHILD_LABEL]: null } } : {};
}
