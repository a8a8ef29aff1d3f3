// What an eviction is still waiting for, although nothing forbids a surge.
import type { Pod } from '../../../schemas/kubernetes.js';
import { conditionOf, createdAt, isLive, isReady, isUnschedulable, readinessChangedAt } from '../../kube/pods.js';
import { instantOf } from '../../kube/time.js';
import { BUDGET_LAG_MS, REACTION_MS } from '../model/durations.js';
import { type Problem, problem, wordsOf } from '../model/problems.js';
import { type Demand, firstWait, type Situation } from '../model/situation.js';
import { isAdmitted } from '../model/spec.js';
import { failureOf, startDurationMs, startPatienceMs } from '../model/startup.js';

export interface Delay {
  problem?: Problem;
  /** What the eviction waits for, while that is no fault. */
  waitingFor?: string;
  /** When waiting turns into a problem. */
  wakeAt?: number[];
}

/** `modeDelay` is the mode's own reason for which its extra pods are missing. */
export function delayOf(situation: Situation, isSurging: boolean, modeDelay: Problem | undefined): Delay {
  const { goals, blocking, podsObserved, isBlocked } = situation;
  if (!podsObserved) return isBlocked ? { problem: modeDelay, waitingFor: 'the budget to allow a disruption' } : {};
  const short = blocking.find((goal) => readyStandIns(situation, goal) < goal.need);
  const forPods = short && waitForPods(situation, short, isSurging, modeDelay);
  const others = [...goals.map((goal) => waitForBudget(situation, goal)), waitForEviction(situation)];
  const delays = [forPods, ...others].flatMap((delay) => delay ?? []);
  return {
    ...(delays.find((delay) => delay.problem) ?? delays[0]),
    wakeAt: delays.flatMap(({ wakeAt = [] }) => wakeAt),
  };
}

const readyStandIns = ({ standIns, isDisplaced }: Situation, goal: Demand) =>
  standIns.filter((pod) => goal.selects(pod) && isReady(pod) && !isDisplaced(pod)).length;

function waitForPods(situation: Situation, goal: Demand, isSurging: boolean, modeDelay: Problem | undefined): Delay {
  const { scaler, workloads, standIns, isDisplaced, now } = situation;
  const awaited = [...standIns, ...goal.pods].filter((pod) => isLive(pod) && !isReady(pod) && !isDisplaced(pod));

  const unschedulable = awaited.find(isUnschedulable);
  if (unschedulable) {
    const words = wordsOf(conditionOf(unschedulable, 'PodScheduled'));
    return { problem: problem('Unschedulable', unschedulable.metadata.name, words) };
  }
  const refused = [...workloads.values()].map((workload) => conditionOf(workload, 'ReplicaFailure')).find(Boolean);
  if (refused) return { problem: problem('PodRefused', wordsOf(refused)) };
  if (modeDelay) return { problem: modeDelay };

  // A pod that was broken before the drain is not to blame while a new one is on its way.
  const isPodComing = isSurging && (standIns.length === 0 || standIns.some((pod) => !isReady(pod)));
  const since = isPodComing ? firstWait(goal.displaced) : -Infinity;
  const suspects = awaited.filter((pod) => createdAt(pod) >= since || standIns.includes(pod));
  const usualStartMs = Math.max(0, ...goal.displaced.map(({ pod }) => startDurationMs(pod) ?? 0));
  const patienceMs = Math.max(startPatienceMs(scaler), 2 * usualStartMs);
  const overdueAt = (pod: Pod) => createdAt(pod) + patienceMs;
  const faulty = suspects.find((pod) => failureOf(pod) || now >= overdueAt(pod));
  if (faulty) return { problem: problem('PodNotReady', faulty.metadata.name, failureOf(faulty)) };
  const next = awaited[0] ? `: pod ${awaited[0].metadata.name} is not Ready` : '';
  return { waitingFor: `${goal.title} to have enough available pods${next}`, wakeAt: suspects.map(overdueAt) };
}

/** By our count a pod could go, but the budget's status says no. */
function waitForBudget(situation: Situation, goal: Demand): Delay | undefined {
  const { standIns, now } = situation;
  const { budget } = goal;
  const refused = goal.displaced.filter(({ attempt }) => !attempt.isAhead && !isAdmitted(attempt, now));
  if (!budget || budget.status?.disruptionsAllowed || refused.length === 0) return undefined;
  const ready = [...goal.pods, ...standIns.filter(goal.selects)].filter(isReady);
  if (ready.length <= goal.minAvailable) return undefined;

  const { name } = budget.metadata;
  const disrupted = new Map(Object.entries(budget.status?.disruptedPods ?? {}));
  const listedAt = (pod: Pod) => instantOf(disrupted.get(pod.metadata.name));
  const namesake = ready.find((pod) => disrupted.has(pod.metadata.name) && createdAt(pod) >= listedAt(pod));
  const lastChange = ready.reduce((latest, pod) => Math.max(latest, readinessChangedAt(pod)), firstWait(refused));
  if (!namesake && now < lastChange + BUDGET_LAG_MS)
    return { waitingFor: `the status of ${goal.title} to catch up`, wakeAt: [lastChange + BUDGET_LAG_MS] };

  const listed = namesake ?? ready.find((pod) => disrupted.has(pod.metadata.name));
  const cause = listed
    ? `It still lists pod ${listed.metadata.name} as disrupted. Kubernetes clears that within 2 minutes, and the drain then goes on.`
    : `Its condition says: ${wordsOf(conditionOf(budget, 'DisruptionAllowed'))} Read its events, and check kube-controller-manager.`;
  return { problem: problem('BudgetClosed', name, cause) };
}

/** We let an eviction through, and its pod has not gone. */
function waitForEviction({ displaced, now }: Situation): Delay | undefined {
  const first = displaced.find(({ attempt }) => attempt.admittedTime);
  if (!first) return undefined;
  const { podName, admittedTime, evictionTime } = first.attempt;
  const lateAt = instantOf(admittedTime) + REACTION_MS;
  if (now < lateAt) return { wakeAt: [lateAt] };
  const isRetried = instantOf(evictionTime) >= lateAt;
  return isRetried ? { problem: problem('EvictionRefused', podName) } : { waitingFor: `pod ${podName} to leave` };
}
