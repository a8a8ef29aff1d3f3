// Turns a stand-in into one of its ReplicaSet's own pods, in two steps.
import type { Pod } from '../../../schemas/kubernetes.js';
import type { DecoratorResponse } from '../../../schemas/metacontroller.js';
import { controllerOf, STAND_IN_ANNOTATION, STAND_IN_LABEL } from '../../kube/pods.js';
import { CHILD_LABEL, DELETION_COST, isHandedOver } from './pod.js';

const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';

export const UNMARKED = {
  labels: { [CHILD_LABEL]: null, [STAND_IN_LABEL]: null },
  annotations: { [STAND_IN_ANNOTATION]: null, [DELETION_COST]: null, [LAST_APPLIED]: null },
};

export function handOver(pod: Pod): DecoratorResponse {
  const controller = controllerOf(pod);

  // Without its label, Metacontroller lets go of the pod, and the ReplicaSet adopts it as it would any orphan that matches.
  if (controller?.kind !== 'ReplicaSet') return isHandedOver(pod) ? { labels: { [CHILD_LABEL]: null } } : {};

  // Adopted: nothing of ours stays on it.
  return UNMARKED;
}
