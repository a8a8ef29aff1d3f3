// What one drain would do to each budget and workload, and how long it would wait. This is pure.
import type { Budget, Pod } from '../../../schemas/kubernetes.js';
import { isReady } from '../../kube/pods.js';
import { isBlocked } from '../blocked.js';
import type { BudgetVerdict } from './budgets.js';
import { type Drain, nodeNameOf, podsOn, type Subject } from './drain.js';
import { groupBy } from './group-by.js';
import { withLateNode } from './late-nodes.js';
import { type Exposure, type Outcome, outcomeOf } from './outcome.js';
import { rivalryIn } from './rivals.js';
import { type Capacity, shortagesIn } from './shortages.js';
import { timeline } from './timeline.js';

export interface Guard {
  budget: Budget;
  /** The live pods that it selects. */
  members: Set<Pod>;
  openings: BudgetVerdict[];
}

export interface Facts extends Capacity {
  subjects: Subject[];
  /** The budgets, by namespace. */
  guards: Map<string | undefined, Guard[]>;
}

export interface WorkloadVerdict extends Omit<Outcome, 'extraPods' | 'expiresAfterSeconds'> {
  namespace: string;
  /** `Kind/name` */
  workload: string;
  /** Of the nodes that were checked, the one that is worst for it, and its pods there. */
  node: string;
  pods: number;
  /** The nodes of the drain that have its pods. */
  nodes: string[];
  /** The longest that it keeps the drain waiting. Absent if it is blocked. */
  waitSeconds?: number;
}

export interface Forecast {
  budgets: BudgetVerdict[];
  workloads: WorkloadVerdict[];
  /** How long the drain waits in all. Absent if it is blocked. */
  seconds?: number;
}

export function forecast(drain: Drain, facts: Facts): Forecast {
  const nodes = drain.batches.flat();
  const subjects = facts.subjects.filter(({ pods }) => podsOn(nodes, pods).length > 0);
  const guardsOf = ({ namespace, pods }: Subject) =>
    (facts.guards.get(namespace) ?? []).filter(({ members }) => podsOn(nodes, pods).some((pod) => members.has(pod)));

  const exposures = new Map(subjects.map((subject) => [subject, exposureOf(subject, nodes, guardsOf(subject))]));
  const shortages = shortagesIn(drain, subjects, facts);
  const outcomes = outcomesOf(drain, exposures, shortages, facts);

  const pairs = subjects.flatMap((subject) => guardsOf(subject).map((guard) => ({ guard, subject })));
  const verdicts = new Map(
    [...groupBy(pairs, ({ guard }) => guard)].map(([guard, same]) => {
      const lacking = same.flatMap(({ subject }) => shortages.get(subject) ?? []);
      return [guard, verdictOn(guard, nodes, lacking)];
    }),
  );

  const { seconds, waits } = timeline(drain.batches, outcomes);
  const workloads = [...outcomes].map(([subject, outcome]): WorkloadVerdict => {
    const { namespace, workload } = subject;
    const { extraPods: _extraPods, expiresAfterSeconds: _expiry, ...verdict } = outcome;
    const place = { namespace, workload, ...placeOf(podsOn(nodes, subject.pods)) };
    const closed = guardsOf(subject)
      .filter(({ budget }) => podsOn(nodes, subject.pods).some((pod) => isReady(pod) || isBlocked(pod, [budget])))
      .map((guard) => verdicts.get(guard))
      .find((one) => one && !one.opens);
    if (!closed) return { ...place, ...verdict, waitSeconds: waits.get(subject) };
    const message = `Budget ${closed.budget}: ${closed.message}`;
    return { ...place, outcome: 'blocked', reason: closed.reason, message, leastReady: outcome.leastReady };
  });
  const budgets = [...verdicts.values()].flatMap((verdict) => verdict ?? []);
  return { budgets, workloads, seconds: budgets.every(({ opens }) => opens) ? seconds : undefined };
}

/** What the workloads lack for good is in `shortages`. They can also be in each other's way for a while. */
function outcomesOf(
  drain: Drain,
  exposures: Map<Subject, Exposure>,
  shortages: Map<Subject, Exposure['shortage']>,
  { quotas }: Capacity,
) {
  const outcomesWith = (shortageOf: (subject: Subject) => Exposure['shortage']) =>
    new Map(
      [...exposures].map(([subject, one]) => [subject, outcomeOf(subject, { ...one, shortage: shortageOf(subject) })]),
    );

  // First with ample room, to learn which extra pods would be asked for.
  const movers = [...outcomesWith(() => undefined)].map(([subject, { extraPods }]) => ({
    subject,
    extraPods,
    lacksRoom: shortages.get(subject)?.reason === 'NoRoom',
  }));
  const rivalry = rivalryIn(drain, movers, quotas);
  function worstOf(subject: Subject) {
    const [lasting, passing] = [shortages.get(subject), rivalry.get(subject)];
    return lasting && lasting.homeless >= (passing?.homeless ?? 0) ? lasting : passing;
  }
  const outcomes = outcomesWith(worstOf);
  if (drain.replace !== 'after') return outcomes;
  const { waits } = timeline(drain.batches, outcomes);
  return outcomesWith((subject) => withLateNode(subject, worstOf(subject), drain, waits));
}

/** A verdict that blocks comes first, and then the one for most pods. */
export const hardestFirst = (a: BudgetVerdict, b: BudgetVerdict) =>
  Number(a.opens) - Number(b.opens) || b.pods - a.pods || a.node.localeCompare(b.node);

const openingOn = (nodes: string[], { openings }: Guard) =>
  openings.filter(({ node }) => nodes.includes(node)).sort(hardestFirst)[0];

function exposureOf({ pods }: Subject, nodes: string[], guards: Guard[]): Exposure {
  const leaving = podsOn(nodes, pods).filter(isReady);
  const unguarded = leaving.filter((pod) => !guards.some(({ members }) => members.has(pod)));
  const allowances = guards.map((guard) => {
    // A budget does not ask whose pod has become Ready. One of another workload lets one of this workload's go.
    const others = [...guard.members].filter((pod) => !pods.includes(pod));
    const extraPods = podsOn(nodes, others).length > 0 ? (openingOn(nodes, guard)?.extraPods ?? 0) : 0;
    return (guard.budget.status?.disruptionsAllowed ?? 0) + extraPods + others.filter((pod) => !isReady(pod)).length;
  });
  const opening = guards.map((guard) => openingOn(nodes, guard)).find((one) => one?.opens);
  return { leaving, allowed: allowances.reduce((sum, count) => sum + count, unguarded.length), opening };
}

/** Undefined if the budget never keeps the drain waiting for more than a replacement. */
function verdictOn(
  guard: Guard,
  nodes: string[],
  shortages: NonNullable<Exposure['shortage']>[],
): BudgetVerdict | undefined {
  const { metadata, status } = guard.budget;
  const opening = openingOn(nodes, guard);
  const homeless = shortages.reduce((sum, shortage) => sum + shortage.homeless, 0);
  const worst = shortages.find((shortage) => shortage.homeless > 0) ?? shortages[0];
  const isStuck = opening ? opening.opens : homeless > (status?.disruptionsAllowed ?? 0);
  if (!worst || !isStuck) return opening;
  const { node, pods } = placeOf(podsOn(nodes, [...guard.members]));
  const message = `${worst.message} The drain waits until that changes.`;
  const { namespace = '', name: budget } = metadata;
  return { namespace, budget, node, pods, extraPods: 0, ...opening, opens: false, reason: worst.reason, message };
}

function placeOf(pods: Pod[]) {
  const readyIn = (some: Pod[]) => some.filter(isReady).length;
  const byNode = [...groupBy(pods, nodeNameOf)].sort(
    ([a, onA], [b, onB]) => readyIn(onB) - readyIn(onA) || a.localeCompare(b),
  );
  const [node, there] = byNode[0] ?? ['', []];
  return { node, pods: there.length, nodes: byNode.map(([name]) => name) };
}
