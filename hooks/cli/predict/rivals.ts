// Which workloads may lose their quota to others of the same drain. That passes, so a budget outlasts it. A hold may not.
import type { Quota } from '../../../schemas/limits.js';
import { cordonsOf, type Drain, leaving, missesLimit, podsOn, type Subject } from './drain.js';
import { groupBy } from './group-by.js';
import type { Exposure } from './outcome.js';
import { constraintsOf } from './room/objects.js';
import { quotaShortage } from './room/quota.js';

/** A quota counts a create that fails, until a pod of its namespace is deleted, or at most for this long. */
const RECOUNT_SECONDS = 300;

/** `extraPods` has each workload of the drain, and how many extra pods it would run at a time. */
export function rivalryIn(drain: Drain, extraPods: Map<Subject, number>, quotas: Map<string | undefined, Quota[]>) {
  const found = new Map<Subject, Exposure['shortage']>();
  for (const [namespace, subjects] of groupBy([...extraPods.keys()], (subject) => subject.namespace)) {
    const limits = quotas.get(namespace);
    if (!limits) continue;
    const uses = subjects.map((subject) => useOf(subject, extraPods.get(subject) ?? 0, drain));
    for (const subject of subjects.filter(({ hold }) => hold)) {
      const rivals = uses
        .filter(({ workload }) => workload !== subject.workload)
        .map((use) => ({ ...use, count: use.extra + (missesLimit(subject, use.twiceSeconds) ? use.replaced : 0) }));
      const among = leaving(subject, drain.batches.flat());
      const shortage = quotaShortage(limits, subject.pods[0], among, rivals);
      if (shortage) found.set(subject, { ...shortage, among });
    }
  }
  return found;
}

/** The most that a workload adds to a quota's use. Its pods may move at any time in the drain. */
function useOf(subject: Subject, extraPods: number, drain: Drain) {
  const { workload, pods, hold } = subject;
  const [pod] = pods;
  // A pod that starts too slowly to be of help takes quota all the same.
  const asked = hold && missesLimit(subject) ? hold.cap : extraPods;
  return {
    workload,
    pod,
    extra: Math.min(asked, Math.max(...cordonsOf(drain).map((nodes) => leaving(subject, nodes)))),
    replaced: Math.max(...drain.batches.map((nodes) => podsOn(nodes, pods).length)),
    // How long a pod that is replaced can count twice. A StatefulSet waits for the old pod to go, but may repeat the
    // create of the new one. Other controllers create the new pod while the old one stops.
    twiceSeconds: workload.startsWith('StatefulSet/')
      ? RECOUNT_SECONDS
      : (constraintsOf(pod).terminationGracePeriodSeconds ?? 0),
  };
}
