// Finds the EvictionAutoScaler that serves a pod.
import { type Scaler, SCALERS } from '../../../schemas/eviction.js';
import type { Budget, KubeObject, Pod } from '../../../schemas/kubernetes.js';
import type { Address, Kube } from '../../kube/client.js';
import { budgetsOf, mayServe, memberOf, scalerFor } from '../model/serving.js';
import type { SharedReads } from './shared-reads.js';

export interface Located {
  pod: Pod;
  /** As listed, so it may be a second old. */
  scaler: Scaler;
  /** It serves the pod only if the pod has a floor. */
  needsFloor: boolean;
  /** The budgets that select the pod, as listed. */
  budgets: Budget[];
  namespace?: KubeObject;
}

export async function locate(kube: Kube, shared: SharedReads, pod: Pod): Promise<Located | undefined> {
  const { namespace = '' } = pod.metadata;
  const member = memberOf(pod);
  const scalers = await shared.list<Scaler>(kube, { ...SCALERS, namespace });
  if (!scalers.some((scaler) => mayServe(scaler, member))) return undefined;
  const neighbours = await shared.neighbours(kube, namespace);
  const found = scalerFor(member, neighbours);
  return found && { ...found, pod, budgets: budgetsOf(member, neighbours.budgets), namespace: neighbours.namespace };
}

export const addressOf = (kind: Address, { metadata: { namespace, name } }: KubeObject) => ({
  ...kind,
  namespace,
  name,
});
