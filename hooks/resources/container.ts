// One resource of one container: the request that it should get, and the limit that follows from a request.
import { divideUp, UNIT } from '../kube/quantity.js';
import {
  type Amount,
  clamp,
  largest,
  least,
  most,
  type Resource,
  roundDown,
  roundUp,
  type Size,
  STEP,
} from './amounts.js';
import type { Wish } from './autoscaler.js';
import { exceedsRatio, type Range } from './limit-range.js';

export interface Rules {
  resource: Resource;
  range: Range;
  /** The pod's own `spec.resources` limit, which no container may pass. */
  podLimit: Amount;
}

/** A container that can be resized. */
export interface Candidate {
  wish: Wish;
  before: Size;
  request: bigint;
  /** The API server refuses a request outside these two. */
  low: bigint;
  high: bigint;
  /** Why `request` is not the target, in the words of upstream's `vpaUpdates`. */
  caps: string[];
}

/** Nothing, if the API server would accept no request above 0. */
export function candidateOf(before: Size, wish: Wish, rules: Rules): Candidate | undefined {
  const { resource, range } = rules;
  // Kubernetes holds a request to a limit of 0 too, and no proportion can lift that limit.
  const fixedLimit = wish.keepsLimit || before.limit === 0n ? before.limit : undefined;
  const ratioFloor = leastRequestFor(fixedLimit, rules);
  const low = roundUp(most(STEP[resource], range.min, ratioFloor), resource);
  const high = least(highestLimit(rules), fixedLimit && roundDown(fixedLimit, resource));
  if (low > high) return undefined;

  const caps: string[] = [];
  let request = roundUp(most(wish.target, 0n), resource);
  function cap(pick: typeof least, bound: Amount, words: string) {
    const capped = pick(request, bound && (pick === most ? roundUp : roundDown)(bound, resource));
    if (capped !== request) caps.push(`${resource} capped to ${words}`);
    request = capped;
  }

  cap(most, range.min, 'fit Min in container LimitRange');
  cap(least, requestAtMax(before, wish, rules), 'fit Max in container LimitRange');
  cap(most, wish.minAllowed, 'minAllowed');
  cap(least, wish.maxAllowed, 'maxAllowed');
  cap(least, fixedLimit, 'container limit');
  cap(most, ratioFloor, 'fit MaxLimitRequestRatio in container LimitRange');
  if (request < low || request > high) caps.push(`${resource} capped to what the API server accepts`);
  return { wish, before, request: clamp(request, low, high), low, high, caps };
}

export function limitFor({ wish, before, request }: Candidate, rules: Rules): Amount {
  if (wish.keepsLimit || before.limit === undefined) return before.limit;
  const proportional = before.request ? (before.limit * request) / before.request : request;
  const allowed = least(proportional, highestLimit(rules), greatestLimitFor(request, rules));
  return most(roundDown(allowed, rules.resource), request);
}

const highestLimit = ({ resource, range, podLimit }: Rules) =>
  roundDown(least(largest(resource), range.max, podLimit), resource);

/** The request at which a proportional limit reaches the LimitRange's max. Under a lower pod limit it never does. */
function requestAtMax({ request, limit }: Size, wish: Wish, { range: { max }, podLimit }: Rules): Amount {
  if (!max || wish.keepsLimit || !request || !limit || least(max, podLimit) < max) return max;
  return least(max, (max * request) / limit);
}

export function leastRequestFor(limit: Amount, { resource, range: { maxRatio } }: Omit<Rules, 'podLimit'>): Amount {
  if (!limit || !maxRatio) return undefined;
  const request = roundUp(divideUp(limit * UNIT, maxRatio), resource);
  return exceedsRatio({ request, limit }, maxRatio) ? request + STEP[resource] : request;
}

function greatestLimitFor(request: bigint, { resource, range: { maxRatio } }: Rules): Amount {
  if (!maxRatio) return undefined;
  const limit = roundDown((request * maxRatio) / UNIT, resource);
  return exceedsRatio({ request, limit }, maxRatio) ? limit - STEP[resource] : limit;
}
