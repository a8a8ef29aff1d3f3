// Whether a budget would block a drain, and whether we would open it.
import type { Budget, Pod } from '../../../schemas/kubernetes.js';
import { budgetsOf, ENABLE, generatedScaler, memberOf } from '../../eviction/inspect.js';
import { conditionOf, isReady } from '../../kube/pods.js';
import { BUDGETS, PODS } from '../../kube/resources.js';
import { byNode, type Drain, isOnDrainedNode, notWorking } from './drain.js';
import { rehearse } from './rehearse.js';

export interface BudgetVerdict {
  namespace: string;
  budget: string;
  /** Of the nodes that were checked, the one that is hardest to drain for this budget. */
  node: string;
  pods: number;
  opens: boolean;
  mode?: string;
  extraPods: number;
  reason?: string;
  message?: string;
}

/** Gives nothing for a budget that blocks no pod on those nodes. */
export async function predictBudget(drain: Drain, budget: Budget): Promise<BudgetVerdict[]> {
  const { namespace = '' } = budget.metadata;
  const budgets = await drain.snapshot.list<Budget>(BUDGETS, namespace);
  const blocked = (await drain.snapshot.list<Pod>(PODS, namespace)).filter(
    (pod) => budgetsOf(memberOf(pod), [budget]).length > 0 && isOnDrainedNode(drain, pod) && isBlocked(pod, budgets),
  );
  const verdicts: BudgetVerdict[] = [];
  for (const [node, pods] of byNode(blocked)) {
    const outcome = await predictOpening(drain, budget, pods);
    verdicts.push({ namespace, budget: budget.metadata.name, node, pods: pods.length, ...outcome });
  }
  return verdicts
    .sort((a, b) => Number(a.opens) - Number(b.opens) || b.pods - a.pods || a.node.localeCompare(b.node))
    .slice(0, 1);
}

/** The API server would refuse this pod's eviction now. */
export function isBlocked(pod: Pod, all: Budget[]): boolean {
  const [budget, ...others] = budgetsOf(memberOf(pod), all);
  return !!budget && (others.length > 0 || !(budget.status?.disruptionsAllowed || goesAnyway(pod, budget)));
}

/** An unready pod may go, unless the budget is short and its policy holds such pods back. */
function goesAnyway(pod: Pod, { spec, status }: Budget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  return (
    !isReady(pod) &&
    (spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy))
  );
}

/** `pods` are on one node, and the budget blocks each of them. */
export async function predictOpening(drain: Drain, budget: Budget, pods: Pod[]) {
  const { snapshot, installed } = drain;
  const { namespace = '', name } = budget.metadata;
  const scalers = await Promise.all(pods.map((pod) => snapshot.scalerOf(pod)));
  const scaler = scalers.includes(undefined) ? undefined : scalers[0];
  const outcome = await rehearse(snapshot, scaler ?? generatedScaler(namespace, name), pods);
  const closed = (why: { reason?: string; message?: string }) => ({ ...outcome, opens: false, ...why });

  if (outcome.reason) return closed({});
  if (outcome.extraPods === 0) {
    const words = conditionOf(budget, 'DisruptionAllowed')?.message;
    const message = `It allows no disruption, and no extra pod would change that now. ${words || "Read the budget's conditions and events."}`;
    return closed({ reason: 'BudgetClosed', message });
  }
  if (installed && !scaler) {
    const message = `It has no EvictionAutoScaler. Annotate it or its namespace with ${ENABLE}=true.`;
    return closed({ reason: 'NotEnabled', message });
  }
  const failure = notWorking(drain);
  return failure ? closed(failure) : { ...outcome, opens: true };
}
