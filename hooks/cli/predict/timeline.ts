// How long floors and budgets make a drain wait.
import { isReady } from '../../kube/pods.js';
import { leaving, type Subject, USUAL_START_SECONDS } from './drain.js';
import type { Outcome } from './outcome.js';

/** Gives the seconds for the whole drain, and for each workload the longest that it keeps a batch waiting. */
export function timeline(batches: string[][], outcomes: Map<Subject, Outcome>) {
  const queues = [...outcomes].map(([subject, outcome]) => ({ subject, evict: queueOf(subject, outcome, batches) }));
  const waits = new Map<Subject, number>();
  let now = 0;
  for (const batch of batches) {
    const start = now;
    for (const { subject, evict } of queues) {
      const end = evict(leaving(subject, batch), start);
      waits.set(subject, Math.max(waits.get(subject) ?? 0, end - start));
      now = Math.max(now, end);
    }
  }
  return { seconds: now, waits };
}

/**
 * A workload has a lane for each pod that may be away, and one for each extra pod. A move takes a lane for one start.
 * The old pod leaves at the beginning of that time, or at its end if an extra pod comes first.
 */
function queueOf(subject: Subject, outcome: Outcome, batches: string[][]) {
  const { pods, startSeconds = USUAL_START_SECONDS } = subject;
  const { leastReady, extraPods, expiresAfterSeconds = 0 } = outcome;
  const lanesOf = (length: number, delay: number) => Array.from({ length }, () => ({ freeAt: 0, delay }));
  const lanes = [...lanesOf(pods.filter(isReady).length - leastReady, 0), ...lanesOf(extraPods, startSeconds)];
  let remaining = leaving(subject, batches.flat());

  /** When the last of `count` pods has left. */
  return (count: number, now: number): number => {
    const leavesAt = ({ freeAt, delay }: (typeof lanes)[number]) => Math.max(now, freeAt) + delay;
    let end = now;
    for (let moved = 0; moved < count && lanes.length > 0; moved++) {
      const lane = lanes.reduce((best, one) => (leavesAt(one) < leavesAt(best) ? one : best));
      end = Math.max(end, leavesAt(lane));
      lane.freeAt = Math.max(now, lane.freeAt) + startSeconds;
    }
    remaining -= count;
    return count > 0 && remaining === 0 ? end + expiresAfterSeconds : end;
  };
}
