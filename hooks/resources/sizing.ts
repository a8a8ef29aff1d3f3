// The sizing policy. CPU and memory are decided apart: one that cannot be applied does not hold back the other.
import { isDeepStrictEqual } from 'node:util';
import type { LimitRangeItem, NewPod, Quota } from '../../schemas/resources-pod.js';
import type { Autoscaler } from '../../schemas/resources.js';
import { BadInput } from '../../schemas/validate.js';
import { type Resource, type Size, sizeOf } from './amounts.js';
import { type Wish, wishFor } from './autoscaler.js';
import { candidateOf } from './container.js';
import { withDefaults } from './limit-range.js';
import { fitPod, type Frame, frameOf, isCandidate, totalOf } from './pod.js';
import { exceededQuota } from './quota.js';

export interface Surroundings {
  autoscaler: Autoscaler;
  limitRanges: LimitRangeItem[];
  quotas: Quota[];
}

/** What to write into one container. A limit that is not ours to set is left out. */
export interface Change extends Size {
  caps: string[];
}

export const OUTCOMES = ['Applied', 'NoRecommendation', 'DoesNotFit', 'OverQuota'] as const;

export interface Sizing {
  resource: Resource;
  outcome: (typeof OUTCOMES)[number];
  /** By position in `spec.containers`. */
  changes?: (Change | undefined)[];
  warning?: string;
}

/** Every namespace shares this service, so one pod may take only so much of its time. */
const MAX_CONTAINERS = 100;

export function sizeResource(pod: NewPod, resource: Resource, around: Surroundings): Sizing {
  if (pod.spec.containers.length + (pod.spec.initContainers?.length ?? 0) > MAX_CONTAINERS) {
    throw new BadInput(`a pod with more than ${MAX_CONTAINERS} containers is not sized`);
  }
  const wishes = pod.spec.containers.map(({ name }) => wishFor(around.autoscaler, name, resource));
  if (!wishes.some(Boolean)) return { resource, outcome: 'NoRecommendation' };

  const frame = frameOf(pod, around.limitRanges, resource);
  const before = pod.spec.containers.map(({ resources }) => withDefaults(sizeOf(resources, resource), frame.range));
  const slots = slotsOf(before, wishes, frame);
  const fitted = slots.some(isCandidate) && fitPod(slots, frame);
  const notApplied = `the ${resource} recommendation of ${around.autoscaler.metadata.name} was not applied`;
  if (!fitted) {
    const warning = `${notApplied}: no size near it fits the LimitRanges and the pod's own limits; widen them`;
    return { resource, outcome: 'DoesNotFit', warning };
  }

  const after = settle(fitted, wishes, frame);
  const quota = exceededQuota(around.quotas, pod, resource, totalOf(before, frame), totalOf(after, frame));
  if (quota) {
    const warning = `${notApplied}: it would exceed ResourceQuota ${quota.metadata.name}; raise that, or set maxAllowed`;
    return { resource, outcome: 'OverQuota', warning };
  }

  const changes = slots.map((slot, index) => {
    if (!isCandidate(slot)) return undefined;
    const podCaps = fitted[index]?.request === slot.request ? [] : [`${resource} capped to fit the pod`];
    const limit = slot.wish.keepsLimit ? undefined : after[index]?.limit;
    return { request: after[index]?.request, limit, caps: [...slot.caps, ...podCaps] };
  });
  return { resource, outcome: 'Applied', changes };
}

const slotsOf = (sizes: Size[], wishes: (Wish | undefined)[], frame: Frame) =>
  sizes.map((size, index) => (wishes[index] && candidateOf(size, wishes[index], frame)) ?? size);

const MAX_ROUNDS = 50;

/**
 * Rounding a limit shifts its proportion, and with it the request that fits under a maximum. So the sizes are worked
 * out again from themselves until they stay, or a second admission of the pod would move them.
 */
function settle(sizes: Size[], wishes: (Wish | undefined)[], frame: Frame): Size[] {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const next = fitPod(slotsOf(sizes, wishes, frame), frame);
    if (!next || isDeepStrictEqual(next, sizes)) break;
    sizes = next;
  }
  return sizes;
}
