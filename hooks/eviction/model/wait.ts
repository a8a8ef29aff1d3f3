// Whether an eviction would leave too few pods, and which pod it can wait for: an extra one, or a sibling that is on
// its way back. The webhook asks this of live objects. The sync hook asks it of its own, to say that nothing has changed.
import type { Scaler } from '../../../schemas/eviction.js';
import type { Pod } from '../../../schemas/kubernetes.js';
import {
  claimNamesOf,
  createdAt,
  effectiveController,
  isLive,
  isUnschedulable,
  readinessChangedAt,
} from '../../kube/pods.js';
import { instantOf, timestamp } from '../../kube/time.js';
import { replicasOf } from './baseline.js';
import { countAfterEviction } from './count.js';
import { BUDGET_PATIENCE_MS, REACTION_MS } from './durations.js';
import type { Goal } from './goals.js';
import type { Observed } from './observe.js';
import { replicaSetOf, workloadOf } from './owners.js';
import { protectionOf, subjectIn } from './protection.js';
import { evictionOf, isAdmitted, removalOf, runningSurge, troubleOf, waitingSince } from './spec.js';
import { startDurationMs, usualWaitMs } from './startup.js';

export interface Wait {
  goal: Goal;
  /** In words, such as `the floor of Deployment/web asks for 1 available pod, and this eviction would leave 0`. */
  shortfall: string;
  /** Of the pods that may yet come, the one that was asked for last. Absent if none can come. */
  awaited?: Awaited;
  /** A pod that is missing or unavailable, and is no longer waited for. */
  lost?: Awaited;
  /** Why the workload gets no extra pod. */
  noExtraPod?: { reason: string; message: string };
  /** No sibling is away, so only an extra pod is lacking. */
  isWhole: boolean;
  /** When a new pod of the workload last became Ready. */
  arrivedAt: number;
}

export interface Awaited {
  /** Such as `pod web-1`, or `an extra pod`. */
  title: string;
  /** Absent if it does not exist yet. */
  pod?: Pod;
  /** It exists, and is one of the workload's own replicas. */
  isSibling?: boolean;
  /** When it was asked for, or stopped being available. */
  since: number;
}

/** With one of these in the status, no extra pod will come, and only the sync hook can know that. */
const NO_EXTRA_POD = ['EmptyTarget', 'InvalidTarget', 'MissingTarget', 'ReplicasReset', 'TemplateTooLarge'];

/** Pods of ours may be all that keeps a budget open. They may be unavailable yet, on their way out, or gone already. */
export function mayCountExtraPods(scaler: Scaler, now: number): boolean {
  const { standIns = [], recentSurges = [] } = scaler.status ?? {};
  const isRecent = recentSurges.some(({ endTime }) => !endTime || now < instantOf(endTime) + BUDGET_PATIENCE_MS);
  return isRecent || standIns.length > 0 || !!removalOf(scaler, now);
}

/** Undefined if each of `goals` keeps enough pods without `evicted`. */
export function waitOf(observed: Observed, goals: Goal[], evicted: Pod): Wait | undefined {
  const { scaler, standIns, isAvailable, now } = observed;
  const counts = goals.map((goal) => ({ goal, left: countAfterEviction(observed, goal, evicted) }));
  const short = counts.find(({ goal, left }) => left < goal.minAvailable);
  if (!short) return undefined;
  const { goal, left } = short;
  const pods = `${goal.minAvailable} available ${goal.minAvailable === 1 ? 'pod' : 'pods'}`;
  const shortfall = `${goal.title} asks for ${pods}, and this eviction would leave ${left}`;

  const isStaying = (pod: Pod) => pod === evicted || !isAdmitted(evictionOf(scaler, pod), now);
  const own = goal.pods.filter(isStaying);
  const all = [...own, ...standIns.filter((pod) => goal.selects(pod) && isLive(pod))];
  const unavailable = all
    .filter((pod) => pod !== evicted && !isAvailable(pod))
    .map((pod) => ({
      title: `pod ${pod.metadata.name}`,
      pod,
      isSibling: !isExtra(observed, pod),
      since: Math.max(createdAt(pod), readinessChangedAt(pod)),
    }))
    .sort(newestFirst);
  const arrivedAt = all.reduce(
    (last, pod) => Math.max(last, startDurationMs(pod) === undefined ? last : readinessChangedAt(pod)),
    -Infinity,
  );
  // A budget has its own way to wait for ever. We only keep it from relying on an extra pod too early or too late.
  if (goal.budget)
    return { goal, shortfall, awaited: { title: EXTRA_POD, ...unavailable[0], since: now }, isWhole: false, arrivedAt };

  const workload = observed.workloadFor(evicted);
  const trouble = troubleOf(scaler.status);
  const noExtraPod =
    (workload && protectionOf(subjectIn(observed, workload, evicted)).why) ??
    (trouble && NO_EXTRA_POD.includes(trouble.reason) ? trouble : undefined);
  const expiredAt = lastExpiry(observed, evicted);
  const isSiblingMissing = !!workload && own.length < replicasOf(workload);
  const candidates: Awaited[] = [
    ...unavailable,
    ...(isSiblingMissing ? [{ title: 'the replacement of a pod that has left', since: now }] : []),
    ...(noExtraPod ? [] : extraPodToCome(observed, evicted, unavailable, expiredAt)),
  ].sort(newestFirst);

  // Each pod is waited for once: for the limit, or until a hold has expired.
  const givenUpAt = Math.max(expiredAt, now - observed.optionsFor(evicted).maxHoldSeconds * 1000);
  const lost = candidates.filter(({ since }) => since < givenUpAt);
  // Where one pod has found no room in all that time, another that is just like it will not.
  const hasNoRoom = (pod: Pod) =>
    isUnschedulable(pod) && lost.some((one) => one.pod && isUnschedulable(one.pod) && isAlike(one.pod, pod));
  // In a raise, a replacement looks like an extra pod.
  const hasReplicas = own.filter((pod) => pod === evicted || isAvailable(pod)).length >= goal.replicas;
  return {
    goal,
    shortfall,
    awaited: candidates.find((one) => !lost.includes(one) && !(one.pod && hasNoRoom(one.pod))),
    lost: lost[0],
    noExtraPod,
    isWhole: hasReplicas && !isSiblingMissing && !unavailable.some(({ isSibling }) => isSibling),
    arrivedAt,
  };
}

const EXTRA_POD = 'an extra pod';

const newestFirst = (a: Awaited, b: Awaited) => b.since - a.since;

/** A StatefulSet's pods differ in their claims, and each claim may be tied to another zone. */
const isAlike = (a: Pod, b: Pod) =>
  effectiveController(a)?.uid === effectiveController(b)?.uid &&
  String(claimNamesOf(a.spec)) === String(claimNamesOf(b.spec));

/** A stand-in, or a pod that was created for a raise. */
function isExtra({ scaler, standIns }: Observed, pod: Pod): boolean {
  const surge = runningSurge(scaler.status);
  return standIns.includes(pod) || (surge?.mode === 'Replicas' && createdAt(pod) >= instantOf(surge.startTime));
}

/** The extra pod that does not exist yet, unless one is starting already. */
function extraPodToCome(observed: Observed, evicted: Pod, unavailable: Awaited[], expiredAt: number): Awaited[] {
  const { scaler, now } = observed;
  if (unavailable.some(({ isSibling }) => !isSibling)) return [];
  const replicaSet = replicaSetOf(evicted)?.name;
  const asked = scaler.status?.standIns?.find((one) => one.phase === 'Creating' && one.replicaSet === replicaSet);
  // If this eviction has already sat through a sibling's whole limit, no extra pod came for either.
  const attempt = evictionOf(scaler, evicted);
  const since = attempt && waitingSince(attempt) < expiredAt ? waitingSince(attempt) : now;
  return [{ title: EXTRA_POD, since: asked ? instantOf(asked.since) : since }];
}

/** Just before a pod of the same workload last went at its deadline. Its replacement's time is from another clock. */
function lastExpiry({ scaler, optionsFor }: Observed, evicted: Pod): number {
  const limitMs = optionsFor(evicted).maxHoldSeconds * 1000;
  const expiries = Object.values(scaler.spec?.evictions ?? {})
    .filter(({ workload, heldTime }) => heldTime && workload === workloadOf(evicted))
    .filter(({ heldTime, admittedTime }) => instantOf(admittedTime) >= instantOf(heldTime) + limitMs);
  return Math.max(...expiries.map(({ admittedTime }) => instantOf(admittedTime) - REACTION_MS));
}

/** What the status keeps of a wait, and what a refusal says. */
export function summaryOf({ shortfall, awaited }: Wait, evicted: Pod, { workloadFor }: Observed, since: number) {
  const startMs = usualWaitMs(evicted, workloadFor(evicted));
  const pod = awaited?.pod;
  return {
    shortfall,
    waitsFor: awaited?.title ?? EXTRA_POD,
    dueTime: pod && isUnschedulable(pod) ? undefined : timestamp((pod ? createdAt(pod) : since) + startMs),
  };
}
