// The second step of a removal: judge each pending one again, on live objects, and record what came of it.
import type { Pod } from '../../schemas/crashloop-pod.js';
import type { Removal } from '../../schemas/crashloop.js';
import { clip, entryFor, type History, historyOf, latestIn, ownerOf, sameOwner, stamp, timeOf } from './history.js';
import { limitsOf } from './limits.js';
import { RUNNING } from './plan.js';
import { covers, outranks, type View } from './policies.js';
import { qualify } from './rule.js';

export interface Step {
  /** `approved` is still to be evicted, and `undecided` stays pending. */
  outcome: 'approved' | 'undecided' | 'evicted' | 'gone' | 'refused' | 'withdrawn';
  entry: Removal;
  error?: string;
}

export const step = (outcome: Step['outcome'], entry: Removal, message?: string): Step => ({
  outcome,
  entry: { ...entry, message: message && clip(message) },
});

/** It counts against the limits, because an eviction of ours whose answer was lost looks just the same. */
export const gone = (entry: Removal) => step('gone', entry, 'It was already gone, perhaps by an earlier attempt.');

export function confirm(pods: Pod[], view: View): Step[] {
  const history = historyOf(view.policy);
  const steps: Step[] = [];
  for (const entry of history.pending) {
    const ahead = steps.filter(({ outcome }) => outcome !== 'withdrawn').map((earlier) => earlier.entry);
    const pod = pods.find(({ metadata }) => metadata.uid === entry.uid);
    steps.push(judge(entry, pod, { ...history, pending: ahead }, view));
  }
  return steps;
}

function judge(entry: Removal, pod: Pod | undefined, history: History, view: View): Step {
  if (!pod || pod.metadata.deletionTimestamp) return gone(entry);
  const withdrawn = (cause: string) => step('withdrawn', entry, `It no longer qualified. ${cause}`);
  if (!covers(view.policy, pod)) return withdrawn('The policy does not select it.');

  const verdict = qualify(pod, view);
  if ('reason' in verdict) return withdrawn(verdict.message);
  if (!verdict.isLooping) return withdrawn(RUNNING.message);
  if (!sameOwner(entry, ownerOf(verdict))) return withdrawn('It has another controller.');
  if (awaitsJunior(entry, view)) return step('undecided', entry, 'Another policy has chosen a pod of the same owner.');

  const hold = limitsOf(history, view).holdOn(entry);
  return hold ? withdrawn(hold.message) : step('approved', entryFor(verdict, entry.streak, timeOf(entry)));
}

/**
 * Two policies can choose pods of one owner at the same instant. Each wrote before it read, so at least one sees the
 * other. The junior then withdraws. The senior waits, since the junior may have read first and be evicting now.
 */
const awaitsJunior = (entry: Removal, { policy, others }: View) =>
  others.some((other) => outranks(policy, other) && historyOf(other).pending.some((rival) => sameOwner(rival, entry)));

export function settle(steps: Step[], { removals, refusals }: History, now: number): History {
  const entries = (...outcomes: Step['outcome'][]) =>
    steps.filter(({ outcome }) => outcomes.includes(outcome)).map(({ entry }) => entry);
  const time = stamp(now);
  const removed = entries('evicted', 'gone').map((entry) => ({ ...entry, time }));
  const refusalOf = latestIn(refusals);
  // A withdrawal waits like a refusal. Otherwise a stale cache would have the pod chosen again at once, in a loop.
  const refused = entries('refused', 'withdrawn').map((entry) => {
    return { ...entry, time, streak: (refusalOf(entry)?.streak ?? 0) + 1 };
  });
  const newerThan = latestIn([...removed, ...refused]);
  return {
    pending: entries('approved', 'undecided'),
    removals: [...removed, ...removals],
    refusals: [...refused, ...refusals.filter((old) => !newerThan(old))],
  };
}
