// `understudy check [NODE]`: which budgets would block a drain, and whether we would open them. It only reads.
import pLimit from 'p-limit';
import { type Scaler, SCALERS } from '../../schemas/eviction.js';
import type { Budget, Pod } from '../../schemas/kubernetes.js';
import { quote } from '../../schemas/validate.js';
import { attemptOn, budgetsOf, caresAboutAutoscalers, type Hpa } from '../eviction/attempts/records.js';
import { ENABLE, generatedScaler } from '../eviction/opt-in.js';
import { decide } from '../eviction/surge/policy.js';
import { connect, type Connection } from '../kube/connect.js';
import { conditionOf, isDrained, isReady } from '../kube/pods.js';
import { BUDGETS, HPAS, NAMESPACES, NODES, PODS } from '../kube/resources.js';
import { named } from '../protocol/metacontroller.js';
import { isInstalled } from './install/survey.js';
import { Snapshot } from './snapshot.js';
import { print, printJson, printTable, report } from './terminal.js';

interface Verdict {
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

export async function check(
  node: string | undefined,
  options: Connection & { namespace?: string; output?: string },
): Promise<void> {
  const { kube } = await connect(options);
  const { namespace } = options;
  if (node && !(await kube.get({ ...NODES, name: node }))) throw new Error(`there is no node ${quote(node)}`);
  if (namespace && !(await kube.get({ ...NAMESPACES, name: namespace })))
    throw new Error(`there is no namespace ${namespace}`);

  const installed = await isInstalled(kube);
  const snapshot = new Snapshot(kube);
  const budgets = await snapshot.list<Budget>(BUDGETS, namespace);
  const verdicts = (await pLimit(8).map(budgets, (budget) => judgeBudget(snapshot, budget, node, installed))).flat();
  if (verdicts.some(({ opens }) => !opens)) process.exitCode = 1;

  if (options.output === 'json') return printJson({ installed, budgets: verdicts });
  if (verdicts.length === 0) return print('No budget would block a drain.');
  if (!installed) report('Understudy is not installed. This is what it would do with every namespace opted in.');
  printTable([
    ['NAMESPACE', 'BUDGET', 'NODE', 'PODS', 'OPENS', 'HOW, OR WHY NOT'],
    ...verdicts.map(({ namespace, budget, node, pods, opens, mode, extraPods, reason, message }) => {
      const detail = opens ? `${mode} +${extraPods}` : `${reason}: ${message}`;
      return [namespace, budget, node, String(pods), opens ? 'yes' : 'no', detail];
    }),
  ]);
}

async function judgeBudget(
  snapshot: Snapshot,
  budget: Budget,
  node: string | undefined,
  installed: boolean,
): Promise<Verdict[]> {
  const { namespace = '', name } = budget.metadata;
  const siblings = await snapshot.list<Budget>(BUDGETS, namespace);
  const isBlocked = (pod: Pod) =>
    budgetsOf(pod, siblings).length > 1 || !(budget.status?.disruptionsAllowed || goesAnyway(pod, budget));
  const blocked = (await snapshot.list<Pod>(PODS, namespace)).filter(
    (pod) =>
      budgetsOf(pod, [budget]).length > 0 && isDrained(pod) && (!node || pod.spec?.nodeName === node) && isBlocked(pod),
  );
  if (blocked.length === 0) return [];

  const existing = named(await snapshot.list<Scaler>(SCALERS, namespace), name);
  const verdicts: Verdict[] = [];
  for (const nodeName of new Set(blocked.map((pod) => pod.spec?.nodeName ?? ''))) {
    const pods = blocked.filter((pod) => pod.spec?.nodeName === nodeName);
    const outcome = await rehearse(snapshot, existing ?? generatedScaler(namespace, name), pods, siblings);
    const verdict = { namespace, budget: name, node: nodeName, pods: pods.length, ...outcome };
    const message = `It has no EvictionAutoScaler. Annotate it or its namespace with ${ENABLE}=true.`;
    verdicts.push(
      installed && !existing && outcome.opens ? { ...verdict, opens: false, reason: 'NotEnabled', message } : verdict,
    );
  }
  return verdicts
    .sort((a, b) => Number(a.opens) - Number(b.opens) || b.pods - a.pods || a.node.localeCompare(b.node))
    .slice(0, 1);
}

/** An unready pod may go, unless the budget is short and its policy holds such pods back. */
function goesAnyway(pod: Pod, { spec, status }: Budget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  return (
    !isReady(pod) &&
    (spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy))
  );
}

/** Runs the real decision on a copy of the scaler that holds an attempt for each pod. */
async function rehearse(snapshot: Snapshot, scaler: Scaler, pods: Pod[], budgets: Budget[]) {
  const now = Date.now();
  const hpas = caresAboutAutoscalers(scaler) ? await snapshot.list<Hpa>(HPAS, scaler.metadata.namespace) : [];
  const evictions = Object.fromEntries(
    pods.map((pod) => [pod.metadata.uid ?? '', attemptOn(pod, scaler, budgets, hpas, now)]),
  );
  const parent = { ...scaler, spec: { ...scaler.spec, evictions, lastEviction: undefined } };
  const { status } = decide(await snapshot.syncRequest(parent, now), now);

  const extraPods = (status.desiredReplicas ?? 0) - (status.minReplicas ?? 0);
  const ready = conditionOf({ status }, 'Ready');
  if (ready?.status !== 'True') return { opens: false, extraPods: 0, reason: ready?.reason, message: ready?.message };
  if (extraPods > 0) return { opens: true, mode: status.mode, extraPods };
  const message =
    "It allows no disruption, and no extra pod would change that now. Read the budget's conditions and events.";
  return { opens: false, extraPods, reason: 'BudgetClosed', message };
}
