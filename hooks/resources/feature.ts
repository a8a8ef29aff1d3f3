// Applies VerticalPodAutoscaler recommendations to new pods. Someone else computes them.
import { NewPod } from '../../schemas/resources-pod.js';
import { DraftAutoscaler } from '../../schemas/resources.js';
import { BadInput } from '../../schemas/validate.js';
import { Recent } from '../kube/recent.js';
import { counter } from '../server/counter.js';
import type { Feature } from '../server/feature.js';
import { RESOURCES } from './amounts.js';
import { Lookup } from './lookup.js';
import { podPatch } from './patch.js';
import { OUTCOMES, sizeResource } from './sizing.js';
import { reviewAutoscaler } from './validation.js';

export const resources: Feature = (host) => {
  const recent = new Recent<unknown>(host.clock);
  const countSizing = counter(
    host.registry,
    'understudy_resources_sizings_total',
    'Admissions of a pod that an autoscaler governs, by resource and by what became of the recommendation.',
    { resource: RESOURCES, outcome: OUTCOMES },
  );
  const countReview = counter(
    host.registry,
    'understudy_resources_autoscaler_reviews_total',
    'Writes of a VerticalPodAutoscaler, by verdict.',
    { verdict: ['Allowed', 'Denied'] },
  );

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
    if (!dryRun) for (const { resource, outcome } of sizings) countSizing({ resource, outcome });
    return { patch, warnings };
  });

  host.webhook('autoscalers', DraftAutoscaler, ({ object, oldObject, dryRun }) => {
    const verdict = reviewAutoscaler(object, oldObject);
    if (!dryRun) countReview({ verdict: verdict.deny ? 'Denied' : 'Allowed' });
    return verdict;
  });
};
