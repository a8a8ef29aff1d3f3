// A missing scaler is not a missing floor. Metacontroller may not have generated it yet, and never does for a custom
// controller's workload, which it cannot watch. So the webhook creates it.
import { type Scaler, SCALERS } from '../../../schemas/eviction.js';
import type { Budget, KubeObject, Pod, Workload } from '../../../schemas/kubernetes.js';
import { hasStatus, type Kube } from '../../kube/client.js';
import { isDrained, isReady } from '../../kube/pods.js';
import { BUDGETS, NAMESPACES } from '../../kube/resources.js';
import type { ClusterCall } from '../../server/feature.js';
import { locate, type Located } from '../live/locate.js';
import type { SharedReads } from '../live/shared-reads.js';
import { findWorkload } from '../live/workload.js';
import { optionsOf } from '../model/options.js';
import { mayHaveFloor } from '../model/owners.js';
import { budgetsOf, memberOf } from '../model/serving.js';
import { attachedScaler } from '../scalers/scaler.js';
import { reportUncovered } from './effects.js';

/** The scaler that serves an evicted pod. If there can be none, though its namespace has a floor, an Event says why. */
export async function findScaler(
  pod: Pod,
  requestedBy: string | undefined,
  shared: SharedReads,
  call: ClusterCall,
): Promise<Located | undefined> {
  const { kube } = call;
  const located = await locate(kube, shared, pod);
  // A pod that is not Ready needs a scaler only for its record, so nobody need hear if it cannot have one.
  const isServing = isReady(pod) && isDrained(pod);
  if (located || !(isServing || mayHaveFloor(pod))) return located;

  const { namespace: name = '' } = pod.metadata;
  const [namespace, found] = await Promise.all([
    shared.get<KubeObject>(kube, { ...NAMESPACES, name }),
    findWorkload({ get: (address) => shared.get(kube, address) }, pod),
  ]);
  const workload = typeof found === 'string' ? undefined : found;
  if (!optionsOf({ workload, namespace, defaults: shared.defaults }).minAvailable) return undefined;

  const scaler = workload && (await shared.once(`a scaler for ${workload.metadata.uid}`, () => create(workload, kube)));
  if (!scaler) {
    const why = workload
      ? 'Understudy may not create its EvictionAutoScaler: apply the manifests of this release'
      : found;
    if (isServing) await reportUncovered(pod, requestedBy, why as string, call);
    return undefined;
  }
  const budgets = await shared.list<Budget>(kube, { ...BUDGETS, namespace: name });
  return { pod, scaler, needsFloor: true, budgets: budgetsOf(memberOf(pod), budgets), namespace };
}

async function create(workload: Workload, kube: Kube): Promise<Scaler | undefined> {
  const scaler = attachedScaler(workload);
  try {
    return await kube.create<Scaler>({ ...SCALERS, namespace: scaler.metadata.namespace }, scaler);
  } catch (error) {
    if (hasStatus(error, 409)) return scaler;
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
