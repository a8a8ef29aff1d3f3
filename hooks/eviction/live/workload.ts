// Finds the workload whose replicas count a pod.
import type { KubeObject, OwnerReference, Pod, Workload } from '../../../schemas/kubernetes.js';
import { type Address, hasStatus } from '../../kube/client.js';
import { controllerOf, effectiveController } from '../../kube/pods.js';
import { DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS } from '../../kube/resources.js';
import { deploymentOf, isCustom, mayHaveFloor, replicaSetOf } from '../model/owners.js';
import type { Reader } from './reader.js';

type Source = Pick<Reader, 'get'>;

interface Scale {
  spec?: { replicas?: number };
  status?: { selector?: string };
}

/** Undefined if the pod has none that we can read, and so cannot have a floor. */
export async function readWorkload(source: Source, pod: Pod): Promise<Workload | undefined> {
  const found = await findWorkload(source, pod);
  return typeof found === 'string' ? undefined : found;
}

/** The workload, or why the pod cannot have a floor. */
export async function findWorkload(source: Source, pod: Pod): Promise<Workload | string> {
  const { namespace } = pod.metadata;
  const owner = effectiveController(pod);
  if (!owner || !mayHaveFloor(pod)) return "a floor does not cover a Job's pod or a bare one";
  const get = (kind: Address, name: string | undefined) =>
    name ? source.get<Workload>({ ...kind, namespace, name }) : undefined;

  if (replicaSetOf(pod)) {
    const workload = (await get(DEPLOYMENTS, deploymentOf(pod))) ?? (await get(REPLICA_SETS, owner.name));
    return workload && controllerOf(workload)?.kind !== 'Deployment' ? workload : GONE;
  }
  if (!isCustom(owner)) return (await get(STATEFUL_SETS, owner.name)) ?? GONE;
  return readCustom(source, namespace, owner).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    return `Understudy may not read that, or its scale subresource. Allow it in a ClusterRole with the label ${AGGREGATE}=true`;
  });
}

const GONE = 'that no longer exists';
const AGGREGATE = 'understudy.internal/aggregate-to-understudy';

/** The object gives the annotations, and its scale subresource the replicas. */
async function readCustom(source: Source, namespace: string | undefined, { apiVersion, kind, name }: OwnerReference) {
  const { resources = [] } =
    (await source.get<{ resources?: { name: string; kind: string }[] }>({ apiVersion } as Address)) ?? {};
  const resource = resources.find((one) => one.kind === kind && !one.name.includes('/'))?.name ?? '';
  if (!resources.some((one) => one.name === `${resource}/scale`)) return 'that has no scale subresource';

  const address = { apiVersion, resource, namespace, name };
  const [object, scale] = await Promise.all([
    source.get<KubeObject>(address),
    source.get<Scale>({ ...address, subresource: 'scale' }),
  ]);
  if (!object || !scale) return GONE;
  // Pods are counted by their owner, so the selector only narrows the list. Its equalities are enough for that.
  const equalities = (scale.status?.selector ?? '').matchAll(/(?:^|,)([\w./-]+)==?([\w.-]*)(?=,|$)/g);
  const matchLabels = Object.fromEntries([...equalities].map(([, key = '', value = '']) => [key, value]));
  return {
    apiVersion,
    kind,
    metadata: object.metadata,
    spec: { replicas: scale.spec?.replicas ?? 0, selector: { matchLabels } },
  };
}
