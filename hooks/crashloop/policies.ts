// A policy's settings and scope, and which of several policies decides about a pod.
import type { Pod } from '../../schemas/crashloop-pod.js';
import { DEFAULTS, type Policy } from '../../schemas/crashloop.js';
import { matches, requirementsOf } from '../kube/selector.js';

/** All that a decision rests on, besides the pods. It comes from Metacontroller's caches, or from the API server. */
export interface View {
  policy: Policy;
  others: Policy[];
  now: number;
}

export const viewOf = (policy: Policy, all: Policy[], now: number): View => ({
  policy,
  others: all.filter(({ metadata }) => metadata.name !== policy.metadata.name),
  now,
});

export const specOf = (policy: Policy) => ({ ...DEFAULTS, selector: {}, ...policy.spec });

export function covers(policy: Policy, { metadata }: Pod): boolean {
  const { namespace, selector } = specOf(policy);
  if (policy.metadata.deletionTimestamp) return false;
  return (!namespace || namespace === metadata.namespace) && matches(selector, metadata.labels);
}

/** The policy that takes this pod away from ours, if any. A dry run takes none, so adding one changes nothing. */
export const overrulerOf = (pod: Pod, { policy, others }: View) =>
  others
    .filter((other) => !other.spec?.dryRun && covers(other, pod) && outranks(other, policy))
    .sort((a, b) => (outranks(a, b) ? -1 : 1))[0];

/** The narrower policy wins, then the first by name. */
export function outranks(a: Policy, b: Policy): boolean {
  return narrowness(a) === narrowness(b) ? a.metadata.name < b.metadata.name : narrowness(a) > narrowness(b);
}

function narrowness(policy: Policy): number {
  const { namespace, selector } = specOf(policy);
  return (namespace ? 2 : 0) + (requirementsOf(selector).length > 0 ? 1 : 0);
}
