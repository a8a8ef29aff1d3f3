// Carries out a policy's pending removals. This is the feature's only I/O, and it takes nothing from the request but
// the policy's name and resourceVersion.
import type { Pod } from '../../schemas/crashloop-pod.js';
import { POLICIES, type Policy, type Removal } from '../../schemas/crashloop.js';
import type { Kube } from '../kube/client.js';
import { evict } from '../kube/evict.js';
import { PODS } from '../kube/resources.js';
import { named } from '../protocol/metacontroller.js';
import { confirm, gone, type Step, step } from './confirm.js';
import { historyOf } from './history.js';
import { type View, viewOf } from './policies.js';

const BUDGET_REMEDY = 'To let looping pods go, set unhealthyPodEvictionPolicy: AlwaysAllow on the budget.';

/** Gives nothing if the request is out of date: the newer policy causes a sync of its own. */
export async function removePending(
  kube: Kube,
  { metadata }: Policy,
  now: number,
): Promise<{ view: View; steps: Step[] } | undefined> {
  const policies = await kube.list<Policy>(POLICIES);
  const policy = named(policies, metadata.name);
  if (!policy || policy.metadata.resourceVersion !== metadata.resourceVersion) return undefined;

  const view = viewOf(policy, policies, now);
  const found = await Promise.all(
    historyOf(policy).pending.map(({ namespace, pod }) => kube.get<Pod>({ ...PODS, namespace, name: pod })),
  );
  const pods = found.filter((pod) => pod !== undefined);
  const steps = await Promise.all(
    confirm(pods, view).map(async (judged) => (judged.outcome === 'approved' ? remove(kube, judged.entry) : judged)),
  );
  return { view, steps };
}

async function remove(kube: Kube, entry: Removal): Promise<Step> {
  try {
    const result = await evict(kube, { namespace: entry.namespace, name: entry.pod, uid: entry.uid });
    if (result.outcome !== 'refused') return result.outcome === 'gone' ? gone(entry) : step('evicted', entry);
    const isBudget = /disruption budget .* needs \d+ healthy/.test(result.message);
    return step('refused', entry, isBudget ? `${result.message}. ${BUDGET_REMEDY}` : result.message);
  } catch (error) {
    // The eviction may have happened, so it keeps its place under the limits. The error stays out of the status:
    // one that differed each time would cause a write, and so another try, without end.
    const message = "The eviction failed, and will be tried again. The service's log has the error.";
    return { ...step('undecided', entry, message), error: (error as Error).message };
  }
}
