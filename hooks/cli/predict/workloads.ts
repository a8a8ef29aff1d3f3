// What a drain would do to each workload.
import type { Budget, Pod } from '../../../schemas/kubernetes.js';
import { ANNOTATIONS, budgetsOf, generatedScaler, memberOf, replicaSetOf, workloadOf } from '../../eviction/inspect.js';
import { isReady } from '../../kube/pods.js';
import { BUDGETS, PODS } from '../../kube/resources.js';
import { isBlocked, predictOpening } from './budgets.js';
import { byNode, type Drain, groupPods, isOnDrainedNode, notWorking } from './drain.js';
import { rehearse } from './rehearse.js';

/** From best to worst. */
export const OUTCOMES = ['safe', 'protected', 'down', 'blocked'] as const;

interface Prediction {
  outcome: (typeof OUTCOMES)[number];
  reason?: string;
  message?: string;
  /** The annotation that would protect it, as `KEY=VALUE`. */
  annotation?: string;
}

export interface WorkloadVerdict extends Prediction {
  namespace: string;
  /** `Kind/name` */
  workload: string;
  /** Of the nodes that were checked, the one that has most of its Ready pods. */
  node: string;
  pods: number;
}

export async function predictWorkloads(drain: Drain, namespace: string): Promise<WorkloadVerdict[]> {
  const verdicts: WorkloadVerdict[] = [];
  for (const [workload, all] of groupPods(await drain.snapshot.list<Pod>(PODS, namespace), workloadOf)) {
    const readyIn = (pods: Pod[]) => pods.filter(isReady).length;
    const [worst] = [...byNode(all.filter((pod) => isOnDrainedNode(drain, pod)))].sort(
      ([a, onA], [b, onB]) => readyIn(onB) - readyIn(onA) || a.localeCompare(b),
    );
    if (!worst) continue;
    const [node, pods] = worst;
    verdicts.push({
      namespace,
      workload,
      node,
      pods: pods.length,
      ...(await predict(drain, namespace, pods, readyIn(all))),
    });
  }
  return verdicts.sort((a, b) => a.workload.localeCompare(b.workload));
}

async function predict(drain: Drain, namespace: string, pods: Pod[], ready: number): Promise<Prediction> {
  const budgets = await drain.snapshot.list<Budget>(BUDGETS, namespace);
  const budgetOf = (pod: Pod) => budgetsOf(memberOf(pod), budgets)[0];
  const blocked = pods.filter((pod) => isBlocked(pod, budgets));
  const closed = blocked[0] && budgetOf(blocked[0]);
  if (closed) {
    const { opens, mode, extraPods, reason, message } = await predictOpening(drain, closed, blocked);
    return opens
      ? protectedBy(mode, extraPods)
      : { outcome: 'blocked', reason, message: `Budget ${closed.metadata.name}: ${message}` };
  }

  const leaving = pods.filter(isReady);
  const [first] = leaving;
  if (!first) return { outcome: 'safe', message: 'None of its pods there is Ready.' };
  // A budget lets only some of its pods go before their replacements are Ready.
  const unguarded = leaving.filter((pod) => !budgetOf(pod)).length;
  const allowed = leaving.map(budgetOf).find(Boolean)?.status?.disruptionsAllowed ?? 0;
  const left = ready - Math.min(leaving.length, unguarded + allowed);
  const safe: Prediction = { outcome: 'safe', message: `At least ${left} of its ${ready} Ready pods stay.` };
  const down = (reason?: string, message?: string, annotation?: string): Prediction =>
    left > 0 ? safe : { outcome: 'down', reason, message, annotation };

  const { snapshot, installed } = drain;
  const workload = replicaSetOf(first) && (await snapshot.workloadOf(first));
  if (!workload)
    return down('UnsupportedOwner', "All its Ready pods go at once, and only a ReplicaSet's pod can have a stand-in.");
  const scaler = await snapshot.scalerOf(first);
  const { minAvailable, errors } = await snapshot.optionsFor(workload, scaler);
  const assumed = scaler ?? generatedScaler(namespace, workload.metadata.name);
  const floored = minAvailable ? assumed : { ...assumed, spec: { ...assumed.spec, minAvailable: 1 } };
  if (!minAvailable && left > 0) return safe;

  const { extraPods, mode, reason, message } = await rehearse(snapshot, floored, leaving, workload);
  if (reason) return down(reason, message);
  if (!minAvailable) {
    const annotation = `${ANNOTATIONS.minAvailable}=1`;
    const cause = errors[0]?.message ?? 'All its Ready pods go at once';
    return down('NoFloor', `${cause}. Annotate it or its namespace with ${annotation}.`, annotation);
  }
  const failure = notWorking(drain);
  if (failure) return down(failure.reason, failure.message);
  if (installed && !scaler)
    return down('NotEnabled', 'It has a floor, but no EvictionAutoScaler yet. Check Metacontroller.');
  return extraPods > 0 ? protectedBy(mode, extraPods) : safe;
}

const protectedBy = (mode: string | undefined, extraPods: number): Prediction => ({
  outcome: 'protected',
  message: `${mode} +${extraPods}`,
});
