// Which workloads may lose their quota to others of the same drain. That passes, so a budget outlasts it. A hold may not.
import type { Quota } from '../../../schemas/limits.js';
import {
  cordonsOf,
  type Drain,
  leaving,
  missesLimit,
  podsOn,
  SLACK_SECONDS,
  type Subject,
  USUAL_START_SECONDS,
} from './drain.js';
import { groupBy } from './group-by.js';
import type { Exposure } from './outcome.js';
import { constraintsOf } from './room/objects.js';
import { quotaShortage } from './room/quota.js';

/** A quota counts a create that fails, until a pod of its namespace ends, or at most for this long. */
const RECOUNT_SECONDS = 300;

export interface Mover {
  subject: Subject;
  /** How many it would run at a time, with ample room. */
  extraPods: number;
  lacksRoom: boolean;
}

export function rivalryIn(drain: Drain, movers: Mover[], quotas: Map<string | undefined, Quota[]>) {
  const found = new Map<Subject, Exposure['shortage']>();
  for (const [namespace, neighbours] of groupBy(movers, ({ subject }) => subject.namespace)) {
    const limits = quotas.get(namespace);
    if (!limits) continue;
    const uses = neighbours.map((mover) => useOf(mover, drain));
    for (const { subject } of neighbours.filter((mover) => mover.subject.hold)) {
      const others = uses.filter(({ workload }) => workload !== subject.workload);
      // A controller doubles its pause after each refusal, so it may try again only after twice the time.
      const outlasts = (seconds: number) => missesLimit(subject, 2 * seconds);
      // The others may all be served first, one after another.
      const isQueueLong = outlasts(others.reduce((sum, { extraSeconds }) => sum + extraSeconds, 0));
      const rivals = others.map(({ workload, pod, extra, replaced, twiceSeconds }) => ({
        workload,
        pod,
        count: (isQueueLong ? extra : 0) + (outlasts(twiceSeconds) ? replaced : 0),
      }));
      const among = leaving(subject, drain.batches.flat());
      const shortage = quotaShortage(limits, subject.pods[0], among, rivals);
      if (shortage) found.set(subject, { ...shortage, among });
    }
  }
  return found;
}

/** The most that a workload adds to a quota's use, and for how long. Its pods may move at any time in the drain. */
function useOf({ subject, extraPods, lacksRoom }: Mover, drain: Drain) {
  const { workload, pods, hold, startSeconds = USUAL_START_SECONDS } = subject;
  const [pod] = pods;
  const cordons = cordonsOf(drain);
  const replaced = Math.max(...drain.batches.map((nodes) => podsOn(nodes, pods).length));
  // How long a pod that is replaced can count twice. A StatefulSet waits for the old pod to go, but may repeat the
  // create of the new one. Other controllers create the new pod while the old one stops.
  const twiceSeconds = workload.startsWith('StatefulSet/')
    ? RECOUNT_SECONDS
    : (constraintsOf(pod).terminationGracePeriodSeconds ?? 0);

  const isTooSlow = missesLimit(subject);
  const asked = hold && isTooSlow ? hold.cap : extraPods;
  const extra = Math.min(asked, Math.max(...cordons.map((nodes) => leaving(subject, nodes))));
  // An extra pod stays if it does not start, or if it came with the cordon of a node that is drained later.
  const stays = lacksRoom || isTooSlow || cordons.length < drain.batches.length;
  const moveSeconds = stays ? Infinity : startSeconds + SLACK_SECONDS + twiceSeconds;
  return { workload, pod, replaced, twiceSeconds, extra, extraSeconds: extra > 0 ? replaced * moveSeconds : 0 };
}
