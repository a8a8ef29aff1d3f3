// Sees each eviction before the budget does. It never learns the result, and never objects.
import type { AdmissionRequest } from '../../../schemas/admission.js';
import type { Eviction, Pod } from '../../../schemas/kubernetes.js';
import { NO_SURGE } from '../../kube/evict.js';
import { answersToBudget } from '../../kube/pods.js';
import { PODS } from '../../kube/resources.js';
import type { ClusterCall } from '../../server/feature.js';
import { raiseCondition } from '../pod-condition.js';
import type { Recorder } from './recorder.js';

/** An Eviction with this annotation gets it back as a warning. A webhook that fails open gives no other sign of life. */
export const PING = 'understudy.internal/ping';

type Outcome = 'covered' | 'uncovered' | 'ignored';

export function evictionNoter(recorder: Recorder) {
  // A drainer retries whether or not we have finished. With a slow API server, starting afresh each time would pile up.
  const underWay = new Map<string, Promise<Outcome>>();

  return async (
    { namespace, name, dryRun, object }: AdmissionRequest<Eviction>,
    call: ClusterCall,
  ): Promise<Outcome> => {
    // `kubectl drain --dry-run=server` sets only the second flag.
    if (dryRun || object.deleteOptions?.dryRun?.length || object.metadata?.annotations?.[NO_SURGE]) return 'ignored';
    if (!namespace || !name) throw new Error('the request names no pod');

    const uid = object.deleteOptions?.preconditions?.uid;
    const key = JSON.stringify([namespace, name, uid]);
    const work =
      underWay.get(key) ?? note({ namespace, name, uid }, recorder, call).finally(() => underWay.delete(key));
    underWay.set(key, work);
    return work;
  };
}

async function note(
  { namespace, name, uid }: { namespace: string; name: string; uid?: string },
  recorder: Recorder,
  call: ClusterCall,
): Promise<Outcome> {
  const pod = await call.kube.get<Pod>({ ...PODS, namespace, name });
  if (!pod || !answersToBudget(pod) || (uid && uid !== pod.metadata.uid)) return 'ignored';

  const scalers = await recorder.record(namespace, [pod], call);
  if (scalers.length === 0) return 'uncovered';
  const message = 'Someone tried to evict this pod.';
  await raiseCondition(call.kube, pod, { type: 'DisruptionTarget', reason: 'EvictionAttempt', message }, call.now);
  return 'covered';
}
