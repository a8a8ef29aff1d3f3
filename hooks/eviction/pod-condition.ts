import type { Pod } from '../../schemas/kubernetes.js';
import { type Kube, unlessMissing } from '../kube/client.js';
import { conditionOf } from '../kube/pods.js';
import { PODS } from '../kube/resources.js';
import { timestamp } from '../kube/time.js';

/** Makes a condition true on exactly this pod. If it is true already, whoever set it keeps their reason. */
export async function raiseCondition(
  kube: Kube,
  pod: Pod,
  condition: { type: string; reason: string; message: string },
  now: number,
): Promise<void> {
  if (conditionOf(pod, condition.type)?.status === 'True') return;
  const { namespace, name, uid } = pod.metadata;
  const conditions = [{ ...condition, status: 'True', lastTransitionTime: timestamp(now) }];
  const address = { ...PODS, namespace, name, subresource: 'status' };
  await unlessMissing(kube.patch(address, { metadata: { uid }, status: { conditions } }, 'strategic'));
}
