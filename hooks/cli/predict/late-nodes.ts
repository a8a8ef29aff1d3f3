// With `--replace after`, a replacement that finds no room waits for its node to come back. Other workloads can keep the
// node for longer than the limit. No hold waits for that replacement then, so the next batch's pods may go too.
import { type Drain, leaving, missesLimit, type Subject } from './drain.js';
import type { Exposure } from './outcome.js';

/** `waits` has the longest that each workload keeps a batch waiting. */
export function withLateNode(
  subject: Subject,
  shortage: Exposure['shortage'],
  drain: Drain,
  waits: Map<Subject, number>,
) {
  if (!shortage?.homeless) return shortage;
  const own = drain.batches.filter((nodes) => leaving(subject, nodes) > 0);
  const isInTheWay = ([other, seconds]: [Subject, number]) =>
    other !== subject && missesLimit(subject, seconds) && leaving(other, own.flat()) > 0;
  const [slow] = (own.length > 1 && [...waits].find(isInTheWay)) || [];
  if (!slow) return shortage;
  const among = Math.min(2 * shortage.among, leaving(subject, own.flat()));
  const message = `${shortage.message} ${slow.workload} in ${slow.namespace} keeps its node from coming back in time.`;
  return { ...shortage, message, among, homeless: among };
}
