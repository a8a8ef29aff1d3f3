// Adds stand-ins up to the need: at most one for each displaced pod, and at most the cap for each workload.
import type { Pod, Workload } from '../../../schemas/kubernetes.js';
import { controllerOf } from '../../kube/pods.js';
import { replicaSetOf, workloadOf } from '../owners.js';
import { capOf } from '../surge/cap.js';
import { type Problem, problem } from '../surge/problems.js';
import type { Situation } from '../surge/situation.js';
import { newStandIn } from './pod.js';
import { entry, type StandIn } from './review.js';

/**
 * A new stand-in takes the first free name. If one that is terminating vanished from a stale cache before its successor
 * appeared there, its name would be used as well, and the cap passed. So a successor waits for this long, or until the
 * name is free.
 */
const SUCCESSION_MS = 5000;

export const successionOf = ({ metadata: { deletionTimestamp, deletionGracePeriodSeconds = 0 } }: Pod) =>
  Date.parse(deletionTimestamp ?? '') - deletionGracePeriodSeconds * 1000 + SUCCESSION_MS;

/** `extra` is the number of replicas that the target still has from Replicas mode. They count against its cap. */
export function createStandIns(situation: Situation, existing: StandIn[], extra: number) {
  const { scaler, budget, target, displaced, need, isBlind, now } = situation;
  const standIns = [...existing];
  const takenNames = new Set(situation.takenNames);
  const spent = tally(situation.standIns.map(workloadOf));
  if (target) add(spent, target.key, extra);
  const unclaimed = tally(existing.filter(({ covers }) => covers).map(({ replicaSet }) => replicaSet));
  const paused = situation.closing.filter((pod) => now < successionOf(pod)).map(workloadOf);
  let short = need - existing.filter(({ covers }) => covers).length;
  let obstacle = isBlind ? problem('NoTemplate') : undefined;

  for (const { pod } of displaced) {
    if (short <= 0) break;
    if (paused.includes(workloadOf(pod))) continue;
    const source = sourceOf(situation, pod);
    if ('reason' in source) {
      obstacle ??= source;
      continue;
    }
    const { name } = source.replicaSet.metadata;
    if (add(unclaimed, name, -1) >= 0 || add(spent, workloadOf(pod), 1) > source.cap) continue;
    const standIn = newStandIn(scaler, source.replicaSet, takenNames);
    // The budget notes an evicted pod by name, and would leave a namesake uncounted for two minutes.
    if (budget?.status?.disruptedPods?.[standIn.metadata.name]) continue;
    takenNames.add(standIn.metadata.name);
    standIns.push(entry(situation, standIn, name, 'Creating'));
    short--;
  }
  return { standIns, problem: short > 0 || isBlind ? obstacle : undefined };
}

/** The pod's own ReplicaSet gives the template, so a stand-in has the same revision even in the middle of a rollout. */
function sourceOf(situation: Situation, pod: Pod): { replicaSet: Workload; cap: number } | Problem {
  const key = workloadOf(pod);
  const owner = replicaSetOf(pod);
  if (!owner) return problem('UnsupportedOwner', pod.metadata.name, key.startsWith('Pod/') ? 'no controller' : key);

  const replicaSet = situation.workloads.get(`ReplicaSet/${owner.name}`);
  const template = replicaSet?.metadata.uid === owner.uid ? replicaSet.spec.template?.spec : undefined;
  // An orphaned ReplicaSet answers for itself. One whose Deployment we cannot see yet must wait for it.
  const workload = situation.workloads.get(key) ?? (replicaSet && !controllerOf(replicaSet) ? replicaSet : undefined);
  if (!replicaSet || !template || !workload) return problem('NoTemplate');
  // The Deployment's strategy is read from the Deployment: the copy in its ReplicaSets' annotations goes stale.
  const cap = capOf(situation, key, workload, template);
  return typeof cap === 'number' ? { replicaSet, cap } : cap;
}

function add(counts: Map<string, number>, key: string, amount: number): number {
  const total = (counts.get(key) ?? 0) + amount;
  counts.set(key, total);
  return total;
}

function tally(keys: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) add(counts, key, 1);
  return counts;
}
