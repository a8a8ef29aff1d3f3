// `understudy check [NODE]`: what a drain would do to each workload. It changes nothing.
import pLimit from 'p-limit';
import type { Budget, Node, Pod } from '../../schemas/kubernetes.js';
import { BadInput, quote } from '../../schemas/validate.js';
import type { Kube } from '../kube/client.js';
import { connect, type Connection } from '../kube/connect.js';
import { BUDGETS, NAMESPACES, NODES, PODS } from '../kube/resources.js';
import { isInstalled } from './install/survey.js';
import { predictBudget } from './predict/budgets.js';
import { type Drain, isOnDrainedNode } from './predict/drain.js';
import { checkHealth } from './predict/health.js';
import { OUTCOMES, predictWorkloads, type WorkloadVerdict } from './predict/workloads.js';
import { Snapshot } from './snapshot.js';
import { print, printJson, printTable, report } from './terminal.js';

interface CheckOptions extends Connection {
  namespace?: string;
  selector?: string;
  strict?: boolean;
  output?: string;
}

const WORDS = { safe: 'safe', protected: 'protected', down: 'will go down', blocked: 'blocked' };

export async function check(node: string | undefined, options: CheckOptions): Promise<void> {
  const { kube } = await connect(options);
  const { installed, health, budgets, workloads } = await predictDrain(kube, node, options);

  const isBlocked = budgets.some(({ opens }) => !opens);
  const isAtRisk = health.isWorking === false || workloads.some(({ outcome }) => outcome === 'down');
  if (isBlocked || (options.strict && isAtRisk)) process.exitCode = 1;

  if (options.output === 'json') return printJson({ installed, health, budgets, workloads });
  if (!installed) report('Understudy is not installed. This is what it would do with every budget opted in.');
  if (health.message) report(health.message);
  if (workloads.length > 0) printWorkloads(workloads);
  if (budgets.length === 0) print('No budget would block a drain.');
}

export async function predictDrain(kube: Kube, node: string | undefined, { namespace, selector }: CheckOptions) {
  const nodes = await findNodes(kube, node, selector);
  if (namespace && !(await kube.get({ ...NAMESPACES, name: namespace })))
    throw new Error(`there is no namespace ${namespace}`);

  const installed = await isInstalled(kube);
  const [health, snapshot] = await Promise.all([
    installed ? checkHealth(kube, namespace ?? 'kube-system') : {},
    Snapshot.take(kube, namespace),
  ]);
  const drain: Drain = { snapshot, nodes, installed, health };

  const pods = (await snapshot.list<Pod>(PODS, namespace)).filter((pod) => isOnDrainedNode(drain, pod));
  const namespaces = [...new Set(pods.map((pod) => pod.metadata.namespace ?? ''))].sort();
  const allBudgets = await snapshot.list<Budget>(BUDGETS, namespace);
  const budgets = (await pLimit(8).map(allBudgets, (budget) => predictBudget(drain, budget))).flat();
  const workloads = (await pLimit(8).map(namespaces, (name) => predictWorkloads(drain, name))).flat();
  return { installed, health: drain.health, budgets, workloads };
}

async function findNodes(kube: Kube, node: string | undefined, selector: string | undefined) {
  if (node && selector !== undefined) throw new BadInput('give a node or --selector, not both');
  if (node && !(await kube.get({ ...NODES, name: node }))) throw new Error(`there is no node ${quote(node)}`);
  if (selector === undefined) return node ? new Set([node]) : undefined;
  const found = await kube.list<Node>(NODES, { labelSelector: selector });
  if (found.length === 0) throw new Error(`no node matches ${quote(selector)}`);
  return new Set(found.map(({ metadata }) => metadata.name));
}

/** The worst come last, next to the prompt. */
function printWorkloads(verdicts: WorkloadVerdict[]): void {
  const sorted = verdicts.toSorted((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
  printTable([
    ['NAMESPACE', 'WORKLOAD', 'NODE', 'PODS', 'OUTCOME', 'HOW, OR WHY'],
    ...sorted.map(({ namespace, workload, node, pods, outcome, reason, message = '' }) => {
      return [namespace, workload, node, String(pods), WORDS[outcome], reason ? `${reason}: ${message}` : message];
    }),
  ]);
}
