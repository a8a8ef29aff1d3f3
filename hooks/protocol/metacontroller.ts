import type { KubeObject } from '../../schemas/kubernetes.js';
import type { RelatedRule } from '../../schemas/metacontroller.js';

/**
 * The objects of one group that belong to `namespace`, under either hook version. A rule can reach into other
 * namespaces, so the namespace is checked again here. A hand-typed object may leave it out.
 */
export function objectsIn<T extends KubeObject>(
  group: Record<string, T> | undefined,
  namespace: string | undefined,
): T[] {
  return Object.values(group ?? {}).filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
}

export const named = <T extends KubeObject>(objects: T[], name: string | undefined) =>
  objects.find(({ metadata }) => metadata.name === name);

/** A rule for these names, or no rule if there are none: empty `names` would match everything. */
export function byName(
  resource: { apiVersion: string; resource: string },
  namespace: string | undefined,
  candidates: (string | undefined)[],
): RelatedRule[] {
  const names = [...new Set(candidates)].filter((name): name is string => !!name).sort();
  return names.length > 0 ? [{ ...resource, namespace, names }] : [];
}

const KINDS: Record<string, string> = {
  poddisruptionbudgets: 'PodDisruptionBudget',
  deployments: 'Deployment',
  statefulsets: 'StatefulSet',
  replicasets: 'ReplicaSet',
  pods: 'Pod',
  persistentvolumeclaims: 'PersistentVolumeClaim',
  nodes: 'Node',
  namespaces: 'Namespace',
  replicasurges: 'ReplicaSurge',
};

/** The key under which a rule's objects come in a request, such as `Pod.v1`. */
export const groupOf = ({ apiVersion, resource }: RelatedRule) => `${KINDS[resource]}.${apiVersion}`;
