// What a stand-in looks like.
import type { Scaler } from '../../../schemas/eviction.js';
import type { Pod, Workload } from '../../../schemas/kubernetes.js';
import { digest } from '../../kube/names.js';
import { conditionOf, STAND_IN_ANNOTATION, STAND_IN_LABEL } from '../../kube/pods.js';

/** Metacontroller knows its children by this label, and lets go of one that loses it. */
export const CHILD_LABEL = 'controller-uid';
export const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';
/** The pod condition that starts a hand-over. */
export const HANDED_OVER = 'understudy.internal/HandedOver';

export const isHandedOver = (pod: Pod) => conditionOf(pod, HANDED_OVER)?.status === 'True';

export function newStandIn(scaler: Scaler, replicaSet: Workload, takenNames: Set<string>): Pod {
  const { name, uid = '' } = replicaSet.metadata;
  const { metadata, spec } = replicaSet.spec.template ?? {};
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: freeName(scaler, name, takenNames),
      namespace: scaler.metadata.namespace,
      labels: { ...metadata?.labels, [STAND_IN_LABEL]: uid, [CHILD_LABEL]: scaler.metadata.uid ?? '' },
      annotations: { ...metadata?.annotations, [STAND_IN_ANNOTATION]: name, [DELETION_COST]: '-1' },
      finalizers: metadata?.finalizers,
      // Metacontroller adds the controlling owner. With this second one, deleting the EvictionAutoScaler gives the pod to
      // the ReplicaSet, which then drops an unready pod rather than the one that carries the budget.
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name, uid }],
    },
    spec,
  };
}

/** The same name each time, so that a sync that cannot see the pod yet does not create a second one. */
function freeName(scaler: Scaler, replicaSet: string, takenNames: Set<string>): string {
  for (let slot = 0; ; slot++) {
    const suffix = digest(`${scaler.metadata.uid}/${replicaSet}/${slot}`, 6);
    // 63 characters at most, as the name is also the pod's host name.
    const name = `${replicaSet.slice(0, 47).replace(/[.-]+$/, '')}-stand-in-${suffix}`;
    if (!takenNames.has(name)) return name;
  }
}

/** Pods are never updated, so naming one is enough to keep it. */
export function keptStandIn({ metadata: { name, namespace } }: Pod): Pod {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace } };
}
