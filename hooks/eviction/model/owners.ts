import type { KubeObject, Pod } from '../../../schemas/kubernetes.js';
import { effectiveController } from '../../kube/pods.js';

export function replicaSetOf(pod: Pod) {
  const owner = effectiveController(pod);
  return owner?.kind === 'ReplicaSet' && owner.apiVersion === 'apps/v1' ? owner : undefined;
}

/** A Deployment names each ReplicaSet after itself and the template's hash, so this takes no lookup. */
export function deploymentOf(pod: Pod): string | undefined {
  const hash = pod.metadata.labels?.['pod-template-hash'];
  const name = replicaSetOf(pod)?.name;
  return hash && name?.endsWith(`-${hash}`) ? name.slice(0, -hash.length - 1) : undefined;
}

/** `Kind/name` of the workload whose replicas count this pod. A bare pod is its own. */
export function workloadOf(pod: Pod): string {
  const deployment = deploymentOf(pod);
  if (deployment) return `Deployment/${deployment}`;
  const { kind, name } = effectiveController(pod) ?? { kind: 'Pod', name: pod.metadata.name };
  return `${kind}/${name}`;
}

/** A DaemonSet's pod has no sibling that can serve in its place, and nothing brings back a Job's pod or a bare one. */
export const mayHaveFloor = (pod: Pod) =>
  !['DaemonSet', 'Node', 'Job', 'Pod'].includes(workloadOf(pod).split('/')[0] ?? '');

export const keyOfWorkload = ({ kind, metadata }: KubeObject) => `${kind}/${metadata.name}`;

export const isCustom = ({ apiVersion = 'apps/v1', kind = '' }: { apiVersion?: string; kind?: string }) =>
  apiVersion !== 'apps/v1' || !['Deployment', 'ReplicaSet', 'StatefulSet'].includes(kind);
