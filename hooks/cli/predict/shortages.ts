// Which workloads lack room or quota in one drain, for as long as nothing else changes.
import type { Quota } from '../../../schemas/limits.js';
import { cordonsOf, type Drain, leaving, type Subject } from './drain.js';
import type { Exposure } from './outcome.js';
import { quotaShortage } from './room/quota.js';
import type { Shortages } from './room/room.js';

export interface Capacity {
  /** Absent if the user may not read the nodes and their pods. */
  room?: (nodes: string[]) => Shortages;
  quotas: Map<string | undefined, Quota[]>;
}

type Found = NonNullable<Exposure['shortage']>;

export function shortagesIn(drain: Drain, subjects: Subject[], { room, quotas }: Capacity) {
  const { batches, replace } = drain;
  const worst = new Map<Subject, Found>();
  function add(subject: Subject, found: Found) {
    const before = worst.get(subject);
    // A pod with no room gets it when its node comes back. With a new node, what kept it off that one remains.
    const homeless = found.homeless + (replace === 'before' ? (before?.homeless ?? 0) : 0);
    if (before && homeless <= before.homeless) return;
    const among = replace === 'after' ? found.among : leaving(subject, batches.flat());
    worst.set(subject, { ...found, homeless: Math.min(homeless, among), among });
  }

  // Each batch is tried as if it came first, since the order of the nodes is not known.
  for (const nodes of cordonsOf(drain)) {
    const shortages = room?.(nodes);
    for (const subject of subjects) {
      const shortage = shortages?.get(subject.key);
      if (shortage) add(subject, { ...shortage, among: leaving(subject, nodes) });
    }
  }

  for (const subject of subjects) {
    const among = leaving(subject, batches.flat());
    const shortage = among > 0 && quotaShortage(quotas.get(subject.namespace) ?? [], subject.pods[0], among);
    if (shortage) add(subject, { ...shortage, among });
  }
  return worst;
}
