// Reschedules crash-looping pods: label.ts marks them, plan.ts chooses among them, and remove.ts evicts, one sync later.
import { Counter, type Registry } from 'prom-client';
import { Pod } from '../../schemas/crashloop-pod.js';
import { POLICIES, Policy } from '../../schemas/crashloop.js';
import { CustomizeRequest, type CustomizeResponse, DecoratorRequest } from '../../schemas/metacontroller.js';
import { PODS } from '../kube/resources.js';
import type { Feature } from '../server/feature.js';
import { settle, type Step } from './confirm.js';
import { historyOf } from './history.js';
import { label, LOOPING_LABEL } from './label.js';
import { plan } from './plan.js';
import { specOf, viewOf } from './policies.js';
import { removePending } from './remove.js';
import { report } from './report.js';

const POLICY_KIND = 'CrashLoopPolicy.understudy.internal/v1alpha1';
const SyncRequest = DecoratorRequest(Policy, {}, { 'Pod.v1': Pod, [POLICY_KIND]: Policy });

export const crashloop: Feature = (host) => {
  const count = outcomeCounter(host.registry);

  host.pureHook('/crashloop/label/sync', DecoratorRequest(Pod, {}, {}), ({ object }, { now }) => label(object, now));

  host.pureHook('/crashloop/customize', CustomizeRequest(Policy), ({ parent }): CustomizeResponse => {
    const namespace = specOf(parent).namespace || undefined;
    const labelSelector = { matchLabels: { [LOOPING_LABEL]: 'true' } };
    return { relatedResources: [{ ...PODS, namespace, labelSelector }, POLICIES] };
  });

  host.clusterHook('/crashloop/sync', SyncRequest, async ({ object, related }, { kube, log, now }) => {
    const pods = Object.values(related?.['Pod.v1'] ?? {});
    if (historyOf(object).pending.length === 0) {
      const view = viewOf(object, Object.values(related?.[POLICY_KIND] ?? {}), now);
      return report(plan(pods, view), view);
    }

    const done = await removePending(kube, object, now);
    if (!done) return {};
    const { view, steps } = done;
    for (const { outcome, entry, error } of steps) {
      count(outcome);
      log.info({ policy: object.metadata.name, outcome, removal: entry, error }, 'tried to remove a looping pod');
    }
    return report(plan(pods, view, settle(steps, historyOf(view.policy), host.clock())), view);
  });
};

function outcomeCounter(registry: Registry) {
  const rescheduled = new Counter({
    name: 'crashloopbackoff_pods_rescheduled',
    help: 'Crash-looping pods evicted.',
    labelNames: ['action'],
    registers: [registry],
  }).labels('rescheduled');
  const refused = new Counter({
    name: 'understudy_crashloop_refusals_total',
    help: 'Evictions of crash-looping pods that the API server refused.',
    registers: [registry],
  });
  rescheduled.inc(0);
  return (outcome: Step['outcome']) => {
    if (outcome === 'evicted') rescheduled.inc();
    if (outcome === 'refused') refused.inc();
  };
}
