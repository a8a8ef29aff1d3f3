// How many extra replicas it takes for the waiting evictions.
import type { Budget } from '../../../../schemas/kubernetes.js';
import { createdAt, isReady } from '../../../kube/pods.js';
import { desiredHealthy, isRelative } from '../../model/budget.js';
import type { Target } from '../../model/observe.js';
import { replicaSetOf, workloadOf } from '../../model/owners.js';
import { type Problem, problem } from '../../model/problems.js';
import { capIn } from '../../model/protection.js';
import { type Demand, firstWait, type Situation } from '../../model/situation.js';

const MAX_REPLICAS = 2 ** 31 - 1;

export const podsOf = ({ pods }: Situation, target: Target) => pods.filter((pod) => workloadOf(pod) === target.key);

/** `held` is the number of extra replicas that the target has already. */
export function growRaise(
  situation: Situation,
  target: Target,
  held: number,
): { extraPods: number; refusal?: Problem } {
  const { budget, displaced, blocking, podsObserved } = situation;
  const own = displaced.filter(({ pod }) => workloadOf(pod) === target.key);
  if (displaced[0] && own.length === 0) {
    const { pod } = displaced[0];
    const refusal = problem('NotTargetsPod', pod.metadata.name, workloadOf(pod), target.key, !!replicaSetOf(pod));
    return { extraPods: held, refusal };
  }
  const allowed = capIn(situation, target.workload, own[0]?.pod);
  if (typeof allowed !== 'number') return { extraPods: held, refusal: allowed };
  const cap = Math.min(allowed, MAX_REPLICAS - target.baseline);

  function forGoal(goal: Demand): number | Problem {
    const coming = podsOnTheirWay(situation, target, goal, held, firstWait(own));
    if (!goal.budget || !isRelative(goal.budget)) return Math.min(cap, held + goal.need - coming);
    const healthy = goal.pods.filter(isReady).length + coming - held;
    return fewestToOpen(goal.budget, target, { replicas: goal.replicas, healthy, evictions: own.length, held, cap });
  }
  // With no pods to count, assume that all are healthy and that one must go.
  function forLastEviction(): number | Problem {
    const { baseline } = target;
    if (!budget || !isRelative(budget)) return cap;
    return fewestToOpen(budget, target, { replicas: baseline, healthy: baseline, evictions: 1, held, cap });
  }

  const answers = podsObserved ? blocking.map(forGoal) : [forLastEviction()];
  const refusal = answers.find((answer) => typeof answer !== 'number');
  const counts = refusal ? [] : answers.filter((answer) => typeof answer === 'number');
  return { extraPods: Math.max(held, ...counts), refusal };
}

/** Pods that we added, and ones that were created since the eviction began to wait, count against the need. */
function podsOnTheirWay(situation: Situation, target: Target, goal: Demand, held: number, since: number): number {
  const pods = podsOf(situation, target);
  const replicas = target.baseline + held;
  const notYet = pods.filter((pod) => !goal.counts(pod));
  const starting = Math.max(0, replicas - pods.length) + notYet.filter((pod) => createdAt(pod) >= since).length;
  const short = Math.max(0, replicas - (pods.length - notYet.length));
  return Math.min(short, Math.max(held, starting));
}

/** Each replica also raises a relative budget. This finds the fewest that let the most pods go. */
function fewestToOpen(
  budget: Budget,
  target: Target,
  { replicas, healthy, evictions, held, cap }: Record<'replicas' | 'healthy' | 'evictions' | 'held' | 'cap', number>,
): number | Problem {
  const evictable = (extra: number) => Math.min(evictions, healthy + extra - desiredHealthy(budget, replicas + extra));
  let [low, high] = [held, Math.max(held, cap)];
  const most = evictable(high);
  if (most <= 0) return problem('ScalingCannotOpenBudget', budget.metadata.name, cap, target.kind === 'Deployment');
  // A tenant sets the cap, so this is a binary search. More replicas never let fewer pods go.
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (evictable(middle) < most) low = middle + 1;
    else high = middle;
  }
  return low;
}
