// Runs the real decision on a copy of a scaler that holds an attempt for each of some pods.
import type { Scaler } from '../../../schemas/eviction.js';
import type { Budget, Pod, Workload } from '../../../schemas/kubernetes.js';
import { caresAboutAutoscalers, type Hpa, rehearsalOf, withAttempts } from '../../eviction/inspect.js';
import { BUDGETS, HPAS } from '../../kube/resources.js';
import type { Snapshot } from '../snapshot.js';

/** Give the pods' `workload` if it has a floor. */
export async function rehearse(snapshot: Snapshot, scaler: Scaler, pods: Pod[], workload?: Workload) {
  const now = Date.now();
  const { namespace } = scaler.metadata;
  const budgets = await snapshot.list<Budget>(BUDGETS, namespace);
  const hpas = caresAboutAutoscalers(scaler) ? await snapshot.list<Hpa>(HPAS, namespace) : [];
  const parent = withAttempts(scaler, pods, { budgets, hpas, workload }, now);
  return rehearsalOf(await snapshot.syncRequest(parent, now), now, snapshot.defaults);
}
