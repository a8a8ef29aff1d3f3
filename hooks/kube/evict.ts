import { hasStatus, type Kube } from './client.js';
import { PODS } from './resources.js';

/** On an Eviction, this annotation tells our webhook to record nothing, so that no surge starts. */
export const NO_SURGE = 'understudy.internal/no-surge';

export type EvictionResult = { outcome: 'evicted' | 'gone' } | { outcome: 'refused'; message: string };

/** Evicts exactly this pod, never a namesake. The API server checks the budget, which nobody else can do atomically. */
export async function evict(
  kube: Kube,
  { namespace, name, uid }: { namespace: string; name: string; uid: string },
): Promise<EvictionResult> {
  try {
    await kube.create(
      { ...PODS, namespace, name, subresource: 'eviction' },
      {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { namespace, name, annotations: { [NO_SURGE]: 'true' } },
        deleteOptions: { preconditions: { uid } },
      },
    );
    return { outcome: 'evicted' };
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { outcome: 'gone' };
    // 429: the budget. 500: more than one budget. 400 and 403: an admission policy, or a terminating namespace.
    if (hasStatus(error, 400, 403, 429, 500)) return { outcome: 'refused', message: error.message };
    throw error;
  }
}
