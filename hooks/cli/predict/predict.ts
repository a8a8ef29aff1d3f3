// Reads the cluster, and gives the forecast for the nodes that the user chose.
import pLimit from 'p-limit';
import type { Budget, KubeObject, Node, Pod } from '../../../schemas/kubernetes.js';
import { type Quota, QUOTAS } from '../../../schemas/limits.js';
import { BadInput, quote } from '../../../schemas/validate.js';
import { type Address, type Kube } from '../../kube/client.js';
import { isDrained, isLive } from '../../kube/pods.js';
import { BUDGETS, NAMESPACES, NODES, PODS } from '../../kube/resources.js';
import { isSelectedBy } from '../blocked.js';
import { unlessForbidden } from '../snapshot.js';
import { readOpenings } from './budgets.js';
import { type Drain, nodeNameOf, podsOn } from './drain.js';
import { type Facts, forecast, hardestFirst, type WorkloadVerdict } from './forecast.js';
import { groupBy, workloadKey } from './group-by.js';
import { type Installation, readInstallation } from './installation.js';
import { OUTCOMES } from './outcome.js';
import type { Volume } from './room/objects.js';
import { roomIn } from './room/room.js';
import { readSubject } from './subjects.js';
import { type Service, warningsOn } from './warnings.js';

const SERVICES = { apiVersion: 'v1', resource: 'services' };
const VOLUMES = { apiVersion: 'v1', resource: 'persistentvolumes' };

const NOT_CONSIDERED = [
  'nodes that an autoscaler would add',
  'preemption',
  'devices and limits on attached volumes',
  'admission policies',
  'new pods that fail to start',
  'replacements that wait for an old pod to stop, or for a slow reboot',
];

export interface Question {
  namespace?: string;
  selector?: string;
  atOnce?: number;
  replace?: Drain['replace'];
}

export async function predictDrain(kube: Kube, node: string | undefined, question: Question) {
  const { namespace, selector, atOnce = 1, replace = 'never' } = question;
  const chosen = await findNodes(kube, node, question);
  if (namespace && !(await kube.get({ ...NAMESPACES, name: namespace })))
    throw new Error(`there is no namespace ${namespace}`);

  const installation = await readInstallation(kube, namespace);
  const { snapshot, installed, health } = installation;
  const pods = (await snapshot.list<Pod>(PODS, namespace)).filter(isLive);
  const nodes = chosen ?? [...new Set(pods.filter(isDrained).map(nodeNameOf))].sort();
  const notConsidered = [...NOT_CONSIDERED];
  /** Someone who may view only one namespace still gets a forecast, which says what it lacks. */
  async function listOr<T extends KubeObject>(address: Address, lacking: string): Promise<T[] | undefined> {
    const found = await unlessForbidden(
      address === PODS && !namespace ? snapshot.list<T>(PODS, undefined) : kube.list<T>(address),
    );
    if (!found && !notConsidered.some((one) => one.startsWith(lacking)))
      notConsidered.unshift(`${lacking} (you may not list ${address.resource})`);
    return found;
  }

  const ROOM = 'room on other nodes';
  const allNodes = await listOr<Node>(NODES, ROOM);
  const allPods = allNodes && (await listOr<Pod>(PODS, ROOM));
  const cluster = allPods && {
    nodes: allNodes,
    pods: allPods.filter(isLive),
    namespaces: (await listOr(NAMESPACES, 'affinity across namespaces')) ?? [],
    volumes: (await listOr<Volume>(VOLUMES, 'where volumes are')) ?? [],
  };
  const quotas = (await listOr<Quota & KubeObject>({ ...QUOTAS, namespace }, 'quotas')) ?? [];
  const services = byNamespace((await listOr<Service>({ ...SERVICES, namespace }, 'Services')) ?? []);
  const facts: Facts = {
    ...(await readProtection(installation, pods, nodes, namespace)),
    room: cluster && roomIn(cluster, replace === 'before'),
    quotas: byNamespace(quotas),
  };

  const drains = selector === undefined ? nodes.map((name) => [[name]]) : [batchesOf(nodes, atOnce)];
  const forecasts = drains.map((batches) => forecast({ batches, replace }, facts));
  const waits = forecasts.map(({ seconds }) => seconds ?? Infinity);
  return {
    installed,
    health,
    budgets: worstOf(
      forecasts.flatMap((one) => one.budgets),
      ({ budget }) => budget,
      hardestFirst,
    ),
    workloads: worstOf(
      forecasts.flatMap((one) => one.workloads),
      ({ workload }) => workload,
      worstFirst,
    ),
    drain: {
      nodes,
      /** Absent if each node is drained on its own. */
      atOnce: selector === undefined ? undefined : atOnce,
      replace,
      /** For the slowest of the drains. Absent if one is blocked. */
      waitSeconds: waits.includes(Infinity) ? undefined : Math.max(0, ...waits),
    },
    warnings: facts.subjects.flatMap((subject) => warningsOn(subject, services.get(subject.namespace) ?? [])),
    notConsidered,
  };
}

export type Prediction = Awaited<ReturnType<typeof predictDrain>>;

/** Undefined for every node. */
async function findNodes(kube: Kube, node: string | undefined, { selector, atOnce }: Question) {
  if (node && selector !== undefined) throw new BadInput('give a node or --selector, not both');
  if (atOnce && selector === undefined) throw new BadInput("--at-once needs --selector. For every node, pass -l ''");
  if (node && !(await kube.get({ ...NODES, name: node }))) throw new Error(`there is no node ${quote(node)}`);
  if (selector === undefined) return node ? [node] : undefined;
  const found = await kube.list<Node>(NODES, { labelSelector: selector });
  if (found.length === 0) throw new Error(`no node matches ${quote(selector)}`);
  return found.map(({ metadata }) => metadata.name);
}

async function readProtection(installation: Installation, pods: Pod[], nodes: string[], namespace: string | undefined) {
  const limit = pLimit(8);
  const subjects = await limit.map(groupBy(pods, workloadKey).values(), async (same) => {
    const [evicted] = podsOn(nodes, same);
    return evicted ? [await readSubject(installation, same, evicted)] : [];
  });
  const neighbours = byNamespace(pods);
  const guards = await limit.map(await installation.snapshot.list<Budget>(BUDGETS, namespace), async (budget) => ({
    budget,
    members: new Set(neighbours.get(budget.metadata.namespace)?.filter(isSelectedBy(budget))),
    openings: await readOpenings(installation, budget, nodes),
  }));
  return { subjects: subjects.flat(), guards: groupBy(guards, ({ budget }) => budget.metadata.namespace) };
}

const byNamespace = <T extends KubeObject>(objects: T[]) => groupBy(objects, ({ metadata }) => metadata.namespace);

const batchesOf = (nodes: string[], size: number) => [
  ...groupBy(nodes, (node) => Math.floor(nodes.indexOf(node) / size)).values(),
];

const worstFirst = (a: WorkloadVerdict, b: WorkloadVerdict) =>
  OUTCOMES.indexOf(b.outcome) - OUTCOMES.indexOf(a.outcome) || a.leastReady - b.leastReady || b.pods - a.pods;

/** One verdict for each object, in the order of their names. */
function worstOf<T extends { namespace: string }>(
  verdicts: T[],
  nameOf: (one: T) => string,
  order: (a: T, b: T) => number,
): T[] {
  return [...groupBy(verdicts, (one) => `${one.namespace}/${nameOf(one)}`).values()]
    .map((same) => same.sort(order)[0])
    .sort((a, b) => a.namespace.localeCompare(b.namespace) || nameOf(a).localeCompare(nameOf(b)));
}
