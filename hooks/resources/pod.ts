// One resource of a whole pod: scales the candidates together until the pod's total is one that the API server accepts.
import type { LimitRangeItem, NewPod } from '../../schemas/resources-pod.js';
import { divideUp } from '../kube/quantity.js';
import {
  add,
  type Amount,
  clamp,
  largest,
  least,
  most,
  type Resource,
  roundDown,
  roundUp,
  type Size,
  sizeOf,
} from './amounts.js';
import { type Candidate, leastRequestFor, limitFor, type Rules } from './container.js';
import { exceedsRatio, type Range, rangeOf, withDefaults } from './limit-range.js';

/** Everything that bears on one resource of a pod, apart from the sizes of `spec.containers`. */
export interface Frame extends Rules {
  podRange: Range;
  podRequest: Amount;
  inits: (Size & { isSidecar: boolean })[];
}

/** One for each of `spec.containers`. A bare size stays as it is. */
export type Slot = Candidate | Size;

export const isCandidate = (slot: Slot): slot is Candidate => 'wish' in slot;

export function frameOf({ spec }: NewPod, items: LimitRangeItem[], resource: Resource): Frame {
  const range = rangeOf(items, 'Container', resource);
  const { request: podRequest, limit: podLimit } = sizeOf(spec.resources, resource);
  const inits = (spec.initContainers ?? []).map(({ resources, restartPolicy }) => ({
    ...withDefaults(sizeOf(resources, resource), range),
    isSidecar: restartPolicy === 'Always',
  }));
  return { resource, range, podRange: rangeOf(items, 'Pod', resource), podRequest, podLimit, inits };
}

/** The most that runs at once: the containers with every sidecar, or an init container with the sidecars before it. */
function peak(field: keyof Size, containers: Size[], { inits }: Frame): Amount {
  let sidecars: Amount;
  let duringInit: Amount;
  for (const init of inits) {
    duringInit = most(duringInit, add(sidecars, init[field]));
    if (init.isSidecar) sidecars = add(sidecars, init[field]);
  }
  return most(containers.map((size) => size[field]).reduce(add, sidecars), duringInit);
}

/** The pod's size, as LimitRanges and quotas count it. */
export const totalOf = (containers: Size[], frame: Frame): Size => ({
  request: frame.podRequest ?? peak('request', containers, frame),
  limit: frame.podLimit ?? peak('limit', containers, frame),
});

/** The new size of each container, or nothing if no scaling fits. It gives up as little as it can. */
export function fitPod(slots: Slot[], frame: Frame): Size[] | undefined {
  const maxRatio = least(frame.range.maxRatio, frame.podRange.maxRatio);
  const narrowed = { ...frame, range: { ...frame.range, maxRatio } };
  const obedient = slots.map((slot) => (isCandidate(slot) ? withinPolicy(slot, frame.resource) : slot));
  return fit(obedient, frame) ?? fit(obedient, narrowed) ?? fit(slots, frame) ?? fit(slots, narrowed);
}

function withinPolicy(candidate: Candidate, resource: Resource): Candidate {
  const { wish, request, low, high } = candidate;
  return {
    ...candidate,
    low: clamp(roundUp(wish.minAllowed ?? low, resource), low, request),
    high: clamp(roundDown(wish.maxAllowed ?? high, resource), request, high),
  };
}

type Measure = (slots: Slot[]) => bigint;

function fit(wished: Slot[], frame: Frame): Size[] | undefined {
  const { resource, podRange } = frame;
  const sizes = (slots: Slot[]) =>
    slots.map((slot) => (isCandidate(slot) ? { request: slot.request, limit: limitFor(slot, frame) } : slot));
  const total = (slots: Slot[]) => totalOf(sizes(slots), frame);
  const smaller: Measure = (slots) => least(total(slots).request ?? 0n, total(slots).limit);
  const larger: Measure = (slots) => most(total(slots).request ?? 0n, total(slots).limit);
  const requested: Measure = (slots) => peak('request', sizes(slots), frame) ?? 0n;
  const requestable = frame.podRequest ?? frame.podLimit;

  let slots = raise(wished, smaller, podRange.min, resource);
  slots = lower(slots, larger, podRange.max, resource);
  slots = lower(slots, requested, requestable, resource);
  if (exceedsRatio(total(slots), podRange.maxRatio)) {
    // This helps where limits stay put. Where they follow the requests, it only makes the pod larger.
    const raised = raise(
      slots,
      requested,
      leastRequestFor(total(slots).limit, { resource, range: podRange }),
      resource,
    );
    if (total(raised).limit === total(slots).limit) slots = raised;
  }

  const fits =
    isAtLeast(smaller(slots), podRange.min) &&
    isAtMost(larger(slots), podRange.max) &&
    isAtMost(requested(slots), requestable) &&
    !exceedsRatio(total(slots), podRange.maxRatio);
  return fits ? sizes(slots) : undefined;
}

const isAtLeast = (amount: bigint, bound: Amount) => bound === undefined || amount >= bound;
const isAtMost = (amount: bigint, bound: Amount) => bound === undefined || amount <= bound;

// Both start from the factor bound ÷ measure. That is enough unless some containers cannot move, or stop moving.

function raise(slots: Slot[], measure: Measure, bound: Amount, resource: Resource): Slot[] {
  const now = measure(slots);
  if (bound === undefined || now >= bound || now === 0n) return slots;
  const at = (goal: bigint) => rescale(slots, (request) => roundUp(divideUp(request * goal, now), resource));
  return at(nearest(bound, largest(resource), (goal) => measure(at(goal)) >= bound));
}

function lower(slots: Slot[], measure: Measure, bound: Amount, resource: Resource): Slot[] {
  const now = measure(slots);
  if (bound === undefined || now <= bound || now === 0n) return slots;
  const at = (goal: bigint) => rescale(slots, (request) => roundDown((request * goal) / now, resource));
  return at(nearest(bound, 0n, (goal) => measure(at(goal)) <= bound));
}

const rescale = (slots: Slot[], scale: (request: bigint) => bigint) =>
  slots.map((slot) =>
    isCandidate(slot) ? { ...slot, request: clamp(scale(slot.request), slot.low, slot.high) } : slot,
  );

/** The first value on the way from `start` to `end` that passes, by bisection. It is `end` if none does. */
function nearest(start: bigint, end: bigint, passes: (value: bigint) => boolean): bigint {
  if (passes(start)) return start;
  if (!passes(end)) return end;
  let [failing, passing] = [start, end];
  for (;;) {
    const middle = (failing + passing) / 2n;
    if (middle === failing || middle === passing) return passing;
    if (passes(middle)) passing = middle;
    else failing = middle;
  }
}
