// Webhooks fail open and controllers fail quietly, so readiness is tried end to end.
import { type Scaler, SCALERS } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import { PING } from '../../eviction/attempts/webhook.js';
import { type Kube, pathOf, unlessMissing } from '../../kube/client.js';
import { DEPLOYMENTS, PODS } from '../../kube/resources.js';
import { type Patience, waitUntil } from '../wait.js';
import type { Installation } from './render.js';

const name = 'understudy-install-check';

export async function waitUntilReady(kube: Kube, { namespace, url }: Installation, patience: Patience): Promise<void> {
  if (!url) {
    await waitUntil(patience, () => rollout(kube, namespace), `See kubectl -n ${namespace} describe pods.`);
  }
  await waitUntil(
    patience,
    () => webhook(kube, namespace),
    'Check that the service runs, and that no firewall keeps the API server from its admission port.',
  );
  try {
    await waitUntil(patience, () => sync(kube, namespace), "See Metacontroller's log, and the NetworkPolicy.");
  } finally {
    await kube.delete({ ...SCALERS, namespace, name });
  }
}

async function rollout(kube: Kube, namespace: string) {
  type Counts = Partial<Record<'observedGeneration' | 'replicas' | 'updatedReplicas' | 'availableReplicas', number>>;
  const found = await kube.get<KubeObject & { spec: Counts; status?: Counts }>({
    ...DEPLOYMENTS,
    namespace,
    name: 'understudy',
  });
  const { observedGeneration, replicas, updatedReplicas, availableReplicas } = found?.status ?? {};
  const isDone =
    observedGeneration === found?.metadata.generation &&
    [replicas, updatedReplicas, availableReplicas].every((count) => count === found?.spec.replicas);
  return found && isDone ? undefined : "the service's pods";
}

/** A dry run, for a pod that does not exist. */
async function webhook(kube: Kube, namespace: string) {
  const { warning } = await kube.transport({
    method: 'POST',
    path: pathOf({ ...PODS, namespace, name, subresource: 'eviction' }, { dryRun: 'All' }),
    body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name, annotations: { [PING]: 'true' } } },
  });
  return warning?.includes(PING) ? undefined : 'the API server to reach the webhook';
}

/** An EvictionAutoScaler with no budget does nothing but get a status. */
async function sync(kube: Kube, namespace: string) {
  const scaler = { apiVersion: SCALERS.apiVersion, kind: 'EvictionAutoScaler', metadata: { namespace, name } };
  const stored = await unlessMissing(kube.patch<Scaler>({ ...SCALERS, namespace, name }, scaler, 'apply'));
  return stored?.status?.conditions ? undefined : 'Metacontroller to reach the hooks';
}
