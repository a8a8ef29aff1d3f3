// Applies VerticalPodAutoscaler recommendations to new pods. Someone else computes them.
import { Counter } from 'prom-client';
import { NewPod } from '../../schemas/resources-pod.js';
import { DraftAutoscaler } from '../../schemas/resources.js';
import { BadInput } from '../../schemas/validate.js';
import { Recent } from '../kube/recent.js';
import type { Feature } from '../server/feature.js';
import { RESOURCES } from './amounts.js';
import { Lookup } from './lookup.js';
import { podPatch } from './patch.js';
import { sizeResource } from './sizing.js';
import { reviewAutoscaler } from './validation.js';

export const resources: Feature = (host) => {
  const recent = new Recent<unknown>(host.clock);
  const sizingCount = new Counter({
    name: 'understudy_resources_sizings_total',
    help: 'Admissions of a pod that an autoscaler governs, by resource and by what became of the recommendation.',
    labelNames: ['resource', 'outcome'],
    registers: [host.registry],
  });
  const reviewCount = new Counter({
    name: 'understudy_resources_autoscaler_reviews_total',
    help: 'Writes of a VerticalPodAutoscaler, by verdict.',
    labelNames: ['verdict'],
    registers: [host.registry],
  });

  host.webhook('resources', NewPod, async ({ operation, namespace, object: pod, dryRun }, { kube, log }) => {
    if (operation !== 'CREATE') return {};
    if (!namespace) throw new BadInput('request.namespace is required');
    const around = await new Lookup(kube, recent, namespace).surroundingsOf(pod);
    if (!around) return {};

    const autoscaler = around.autoscaler.metadata.name;
    const sizings = RESOURCES.map((resource) => sizeResource(pod, resource, around));
    const patch = podPatch(pod, autoscaler, sizings);
    const warnings = sizings.flatMap(({ warning }) => warning ?? []);
    for (const warning of warnings) log.warn({ namespace, autoscaler }, warning);
    if (!dryRun) for (const { resource, outcome } of sizings) sizingCount.inc({ resource, outcome });
    return { patch, warnings };
  });

  host.webhook('autoscalers', DraftAutoscaler, ({ object, oldObject, dryRun }) => {
    const verdict = reviewAutoscaler(object, oldObject);
    if (!dryRun) reviewCount.inc({ verdict: verdict.deny ? 'Denied' : 'Allowed' });
    return verdict;
  });
};
