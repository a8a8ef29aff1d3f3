// The first step of a removal: choose the pods, and record them as pending. Nothing is evicted here.
import type { Pod } from '../../schemas/crashloop-pod.js';
import type { Skipped, Why } from '../../schemas/crashloop.js';
import { troubledIn } from './containers.js';
import { entryFor, type History, historyOf, ownerOf, timeOf } from './history.js';
import { type Hold, type Limits, limitsOf, prune } from './limits.js';
import { covers, type View } from './policies.js';
import { type Candidate, qualify, why } from './rule.js';

export interface Plan {
  history: History;
  loopingPods: number;
  skipped: (Skipped & Hold)[];
}

export const RUNNING = why('Running', 'It is running at the moment, and stays unless it crashes again.');

export function plan(pods: Pod[], view: View, settled = historyOf(view.policy)): Plan {
  let history = prune(settled, view);
  const skipped: Plan['skipped'] = [];
  const skip = ({ metadata }: Pod, cause: Why) =>
    skipped.push({ namespace: metadata.namespace, pod: metadata.name, ...cause });

  const looping = pods.filter((pod) => covers(view.policy, pod) && troubledIn(pod, view.now).length > 0);
  const pendingUids = new Set(history.pending.map(({ uid }) => uid));
  const candidates: Candidate[] = [];
  for (const pod of looping.filter(({ metadata }) => !pendingUids.has(metadata.uid))) {
    const verdict = qualify(pod, view);
    if ('reason' in verdict) skip(pod, verdict);
    else candidates.push(verdict);
  }

  let limits = limitsOf(history, view);
  for (const candidate of inTurn(candidates, limits)) {
    const owner = ownerOf(candidate);
    const hold = limits.holdOn(owner) ?? (candidate.isLooping ? undefined : RUNNING);
    if (hold) {
      skip(candidate.pod, hold);
    } else {
      const entry = entryFor(candidate, limits.streakOf(owner) + 1, view.now);
      history = { ...history, pending: [...history.pending, entry] };
      limits = limitsOf(history, view);
    }
  }
  return { history, loopingPods: looping.length, skipped };
}

function inTurn(candidates: Candidate[], limits: Limits): Candidate[] {
  return candidates
    .map((candidate) => ({ candidate, place: placeOf(candidate, limits) }))
    .sort((a, b) => a.place.map((key, index) => compare(key, b.place[index])).find(Boolean) ?? 0)
    .map(({ candidate }) => candidate);
}

/** Sort keys that keep an owner that removals do not help, or a pod that is always refused, from starving the rest. */
function placeOf(candidate: Candidate, limits: Limits) {
  const { name, uid, creationTimestamp } = candidate.pod.metadata;
  const streak = limits.streakOf(ownerOf(candidate));
  const refusal = limits.refusalOf(ownerOf(candidate));
  if (!refusal) return [streak, 0, creationTimestamp ?? '', name, uid];
  const hadItsTurn = name <= refusal.pod;
  return [streak, timeOf(refusal), Number(hadItsTurn), name, uid];
}

const compare = (a: string | number, b: string | number = a) => Number(a > b) - Number(a < b);
