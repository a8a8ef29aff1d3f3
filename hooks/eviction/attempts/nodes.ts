// Records attempts for the pods on a draining node, ahead of their evictions, and even if the webhook is out of reach.
import type { Node, Pod } from '../../../schemas/kubernetes.js';
import type { DecoratorResponse } from '../../../schemas/metacontroller.js';
import { isDrained } from '../../kube/pods.js';
import { PODS } from '../../kube/resources.js';
import { timestamp } from '../../kube/time.js';
import type { ClusterCall } from '../../server/feature.js';
import type { Recorder } from './recorder.js';
import { refreshMs } from './records.js';

/** Kubernetes does not say when a node was cordoned. */
export const DRAINING_SINCE = 'understudy.internal/draining-since';

const DRAIN_TAINTS = ['karpenter.sh/disrupted', 'karpenter.sh/disruption', 'ToBeDeletedByClusterAutoscaler'];

const isDraining = ({ spec }: Node) =>
  spec?.unschedulable || spec?.taints?.some(({ key }) => DRAIN_TAINTS.includes(key));

export async function noteDrain(
  node: Node,
  holdSeconds: number,
  recorder: Recorder,
  call: ClusterCall,
): Promise<DecoratorResponse> {
  const { kube, log, now } = call;
  if (!isDraining(node) || holdSeconds === 0) return { annotations: { [DRAINING_SINCE]: null } };

  // The annotation comes first, so that every hold has an end. Writing it causes the next sync.
  const since = Date.parse(node.metadata.annotations?.[DRAINING_SINCE] ?? '');
  const holdMs = holdSeconds * 1000;
  if (Number.isNaN(since) || since > now + holdMs) return { annotations: { [DRAINING_SINCE]: timestamp(now) } };
  if (now >= since + holdMs) return {};

  const fieldSelector = `spec.nodeName=${node.metadata.name.replace(/[\\,=]/g, '\\$&')}`;
  // resourceVersion 0 reads the API server's cache, which has an index by node.
  const pods = (await kube.list<Pod>(PODS, { fieldSelector, resourceVersion: '0' })).filter(isDrained);
  let waitMs = 15_000;
  for (const namespace of new Set(pods.map((pod) => pod.metadata.namespace ?? ''))) {
    try {
      const scalers = await recorder.record(
        namespace,
        pods.filter((pod) => pod.metadata.namespace === namespace),
        call,
      );
      waitMs = Math.min(waitMs, ...scalers.map(refreshMs));
    } catch (error) {
      // One namespace's trouble must not hold up the others.
      log.error({ namespace, error: (error as Error).message }, 'cannot record the pods of a draining node');
    }
  }
  return { resyncAfterSeconds: Math.max(waitMs, 500) / 1000 };
}
