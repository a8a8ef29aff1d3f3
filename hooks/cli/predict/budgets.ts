// Whether a budget refuses an eviction now, and whether we would open it.
import type { Budget, Pod } from '../../../schemas/kubernetes.js';
import { ENABLE, generatedScaler } from '../../eviction/inspect.js';
import { conditionOf } from '../../kube/pods.js';
import { BUDGETS, PODS } from '../../kube/resources.js';
import { isBlocked, isSelectedBy, missingMembers } from '../blocked.js';
import { type Cause, nodeNameOf, podsOn } from './drain.js';
import { groupBy } from './group-by.js';
import type { Installation } from './installation.js';
import { rehearse } from './rehearse.js';

/** What becomes of a budget that blocks some pods of one node. */
export interface BudgetVerdict extends Cause {
  namespace: string;
  budget: string;
  node: string;
  pods: number;
  opens: boolean;
  mode?: string;
  extraPods: number;
}

/** Faults of the budget itself. No Ready pod would mend them. */
const OWN_FAULTS = ['OverlappingBudgets', 'BudgetSyncFailed', 'BudgetExceedsReplicas'];

/** One verdict for each of the nodes on which the budget blocks a pod. */
export async function readOpenings(installation: Installation, budget: Budget, nodes: string[]) {
  const { snapshot } = installation;
  const { namespace = '', name } = budget.metadata;
  const budgets = await snapshot.list<Budget>(BUDGETS, namespace);
  const members = (await snapshot.list<Pod>(PODS, namespace)).filter(isSelectedBy(budget));
  const blocked = podsOn(nodes, members).filter((pod) => isBlocked(pod, budgets));
  const missing = missingMembers(budget, members);

  const verdicts: BudgetVerdict[] = [];
  for (const [node, pods] of groupBy(blocked, nodeNameOf)) {
    const opening = await predictOpening(installation, budget, pods);
    const isShort = missing && !opening.opens && !OWN_FAULTS.includes(opening.reason ?? '');
    const cause = isShort && { reason: 'PodNotReady', message: `It allows no disruption until ${missing}.` };
    verdicts.push({ namespace, budget: name, node, pods: pods.length, ...opening, ...cause });
  }
  return verdicts;
}

/** `pods` are on one node, and the budget blocks each of them. */
async function predictOpening({ snapshot, installed, faultIn }: Installation, budget: Budget, pods: Pod[]) {
  const { namespace = '', name } = budget.metadata;
  const scalers = await Promise.all(pods.map((pod) => snapshot.scalerOf(pod)));
  const scaler = scalers.includes(undefined) ? undefined : scalers[0];
  const outcome = await rehearse(snapshot, scaler ?? generatedScaler(namespace, name), pods);
  const closed = (why: Cause) => ({ ...outcome, opens: false, ...why });

  if (outcome.reason) {
    const isImagined = !scaler && outcome.message?.includes(`EvictionAutoScaler/${name}`);
    return closed(isImagined ? { message: `${outcome.message} Create that EvictionAutoScaler first.` } : {});
  }
  if (outcome.extraPods === 0) {
    const words = conditionOf(budget, 'DisruptionAllowed')?.message;
    const message = `It allows no disruption, and no extra pod would change that now. ${words || "Read the budget's conditions and events."}`;
    return closed({ reason: 'BudgetClosed', message });
  }
  if (installed && !scaler) {
    const message = `It has no EvictionAutoScaler. Annotate it or its namespace with ${ENABLE}=true.`;
    return closed({ reason: 'NotEnabled', message });
  }
  const fault = faultIn(namespace);
  return fault ? closed(fault) : { ...outcome, opens: true };
}
