// Which workloads lack room or quota in one drain.
import type { Quota } from '../../../schemas/limits.js';
import { isReady } from '../../kube/pods.js';
import { type Drain, podsOn, type Subject } from './drain.js';
import { groupBy } from './group-by.js';
import type { Exposure } from './outcome.js';
import { quotaShortage } from './room/quota.js';
import type { Shortages } from './room/room.js';

export interface Capacity {
  /** Absent if the user may not read the nodes and their pods. */
  room?: (nodes: string[]) => Shortages;
  quotas: Map<string | undefined, Quota[]>;
}

type Found = NonNullable<Exposure['shortage']>;

/** `extraPods` has each workload of the drain, and how many extra pods it would run at a time. */
export function shortagesIn({ batches, replace }: Drain, extraPods: Map<Subject, number>, { room, quotas }: Capacity) {
  const subjects = [...extraPods.keys()];
  const leaving = ({ pods }: Subject, nodes: string[]) => podsOn(nodes, pods).filter(isReady).length;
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
  for (const nodes of replace === 'never' ? [batches.flat()] : batches) {
    const shortages = room?.(nodes);
    for (const subject of subjects) {
      const shortage = shortages?.get(subject.key);
      if (shortage) add(subject, { ...shortage, among: leaving(subject, nodes) });
    }
  }

  for (const [namespace, neighbours] of groupBy(subjects, (subject) => subject.namespace)) {
    for (const nodes of quotas.has(namespace) ? batches : []) {
      const demands = neighbours
        .filter((subject) => leaving(subject, nodes) > 0)
        .map((subject) => ({
          subject,
          pod: subject.pods[0],
          count: Math.min(extraPods.get(subject) ?? 0, leaving(subject, nodes)),
        }));
      for (const demand of demands) {
        const among = leaving(demand.subject, batches.flat());
        const shortage = quotaShortage(quotas.get(namespace) ?? [], demand, demands, among);
        if (shortage) add(demand.subject, { ...shortage, among });
      }
    }
  }
  return worst;
}
