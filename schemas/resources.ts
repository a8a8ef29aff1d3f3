// The VerticalPodAutoscaler of kubernetes/autoscaler, autoscaling.k8s.io/v1.
import Type, { type Static, type TProperties, type TSchema } from 'typebox';
import { conditionPath, crd } from './crd.js';
import { Count, IntOrString, ListOf, MapOf, OneOf, Text, Time } from './fields.js';
import { DraftMeta, Meta } from './kubernetes.js';
import { mapFields } from './map-fields.js';

export const AUTOSCALERS = { apiVersion: 'autoscaling.k8s.io/v1', resource: 'verticalpodautoscalers' };

const Quantity = (description: string) => Type.Optional(IntOrString({ description }));
const Quantities = (description: string) => MapOf(IntOrString(), { description });
const Int32 = (description: string, minimum = 1) => Count(description, { minimum, maximum: 2 ** 31 - 1 });
const Section = <T extends TProperties>(description: string, fields: T) =>
  Type.Optional(Type.Object(fields, { description }));

const StartupBoost = Section('Alpha. Extra CPU while a pod starts. Understudy does not apply it.', {
  cpu: Section('The boost.', {
    type: OneOf(['Factor', 'Quantity'], { description: 'Which of the two fields gives the boost.' }),
    factor: Int32('What to multiply the request by.'),
    quantity: Quantity('What to add to the request.'),
    durationSeconds: Int32('How long the boost lasts once the pod is Ready.', -(2 ** 31)),
  }),
});
export type StartupBoost = Static<typeof StartupBoost>;

const ContainerPolicy = Type.Object({
  containerName: Text('A container, or * for every container that has no policy of its own.'),
  mode: Type.Optional(OneOf(['Auto', 'Off'], { description: 'Off leaves the container alone. Default: Auto.' })),
  minAllowed: Quantities('The least to request.'),
  maxAllowed: Quantities('The most to request.'),
  controlledResources: ListOf(Type.String(), { description: 'The resources to set. Default: cpu and memory.' }),
  controlledValues: Type.Optional(
    OneOf(['RequestsAndLimits', 'RequestsOnly'], {
      description: 'Whether limits keep their proportion to requests, or stay. Default: RequestsAndLimits.',
    }),
  ),
  oomBumpUpRatio: Quantity('Alpha, for the recommender. The factor by which memory grows after an OOM kill.'),
  oomMinBumpUp: Quantity('Alpha, for the recommender. The least by which memory grows after an OOM kill.'),
  memoryAggregationIntervalSeconds: Int32('Alpha, for the recommender. The time that one memory peak covers.'),
  memoryAggregationIntervalCount: Count('Alpha, for the recommender. How many memory peaks count.', { minimum: 1 }),
  startupBoost: StartupBoost,
});
export type ContainerPolicy = Static<typeof ContainerPolicy>;

const ResourcePolicy = Section('Bounds on what is set.', {
  containerPolicies: ListOf(ContainerPolicy, { description: 'One policy for each container.' }),
});

export const Spec = Type.Object(
  {
    targetRef: Type.Object(
      {
        apiVersion: Text("The workload's API version."),
        kind: Type.String({ description: "The workload's kind, such as Deployment." }),
        name: Type.String({ description: "The workload's name." }),
      },
      { description: 'The topmost controller of the pods to size.', 'x-kubernetes-map-type': 'atomic' },
    ),
    updatePolicy: Section('When recommendations are applied. Default: updateMode Recreate.', {
      updateMode: Type.Optional(
        OneOf(['Off', 'Initial', 'Recreate', 'InPlaceOrRecreate', 'InPlace', 'Auto'], {
          description: 'Every mode but Off sizes new pods. What happens to running pods is up to the updater.',
        }),
      ),
      minReplicas: Int32('For the updater. The fewest live replicas at which it evicts.'),
      evictAfterOOMSeconds: Int32('Alpha, for the updater. An OOM kill this soon after a start leads to an eviction.'),
      evictionRequirements: ListOf(
        Type.Object({
          resources: Type.Array(Type.String(), { description: 'The resources to compare.' }),
          changeRequirement: OneOf(['TargetHigherThanRequests', 'TargetLowerThanRequests'], {
            description: 'How the target must differ from the request.',
          }),
        }),
        { description: 'For the updater. Tests that must all pass before it evicts.' },
      ),
    }),
    resourcePolicy: ResourcePolicy,
    recommenders: ListOf(Type.Object({ name: Type.String({ description: "The recommender's name." }) }), {
      description: 'The one recommender that writes the status. Default: the default recommender.',
    }),
    startupBoost: StartupBoost,
  },
  { description: 'Which pods to size, and within what bounds.' },
);
export type Spec = Static<typeof Spec>;

/** Others write the status, so every level of it keeps the fields that we do not know. */
const Open = <T extends TProperties>(description: string, fields: T) =>
  Type.Object(fields, { description, 'x-kubernetes-preserve-unknown-fields': true });

const Recommendation = Type.Optional(
  Open('The latest recommendation.', {
    containerRecommendations: ListOf(
      Open('The recommendation for one container.', {
        containerName: Text("The container's name."),
        target: Quantities('The requests to set.'),
        lowerBound: Quantities('For the updater. Requests below this are too low.'),
        upperBound: Quantities('For the updater. Requests above this are too high.'),
        uncappedTarget: Quantities('The target before minAllowed and maxAllowed.'),
      }),
    ),
  }),
);

const Status = Open('Written by a recommender. Understudy only reads it.', {
  recommendation: Recommendation,
  observedGeneration: Count('The generation that the recommender last saw.'),
  conditions: ListOf(
    Open('One aspect of the state.', {
      type: Type.String({ description: 'What the condition is about.' }),
      status: Type.String({ description: 'Whether it holds.' }),
      reason: Text('The cause, as one word.'),
      message: Text('The cause, for people.'),
      lastTransitionTime: Type.Optional(Time('When the status last changed.')),
      observedGeneration: Count('The generation that the condition describes.'),
    }),
  ),
});

/** What sizing a pod reads. */
export const Autoscaler = Type.Object({
  metadata: Meta,
  spec: Type.Object({ resourcePolicy: ResourcePolicy }),
  status: Type.Optional(Type.Object({ recommendation: Recommendation })),
});
export type Autoscaler = Static<typeof Autoscaler>;

/** An item of a list, not yet validated: one malformed autoscaler must not stop the others from working. */
export type ListedAutoscaler = { metadata: Meta; spec?: Partial<Spec>; status?: { recommendation?: unknown } };

/** A mutating webhook is called before the CRD's schema is enforced, so the spec may be anything. */
export const DraftAutoscaler = Type.Object({ metadata: Type.Optional(DraftMeta), spec: Type.Optional(Type.Unknown()) });
export type DraftAutoscaler = Static<typeof DraftAutoscaler>;

const QUANTITY_PATTERN = String.raw`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$`;

/** Only the CRD has the pattern, for the writes that the webhook misses. The webhook gives a better message. */
function withQuantityPattern(schema: TSchema): TSchema {
  return mapFields(schema, (_key, value) => {
    const node = value as Record<string, unknown> | null;
    return node?.['x-kubernetes-int-or-string'] ? { ...node, pattern: QUANTITY_PATTERN } : node;
  });
}

const firstTarget = '.status.recommendation.containerRecommendations[0].target';

export const crds = [
  crd({
    group: 'autoscaling.k8s.io',
    version: 'v1',
    scope: 'Namespaced',
    names: { kind: 'VerticalPodAutoscaler', plural: AUTOSCALERS.resource, shortNames: ['vpa'] },
    description: "Sets the requests and limits of a workload's new pods from the recommendation in its status.",
    annotations: {
      // The API server demands this of every CRD in a k8s.io group.
      'api-approved.kubernetes.io': 'https://github.com/kubernetes/kubernetes/pull/63797',
      'understudy.internal/if-absent': 'true',
    },
    spec: withQuantityPattern(Spec),
    status: withQuantityPattern(Status),
    columns: [
      { name: 'Mode', type: 'string', jsonPath: '.spec.updatePolicy.updateMode' },
      { name: 'CPU', type: 'string', jsonPath: `${firstTarget}.cpu` },
      { name: 'Mem', type: 'string', jsonPath: `${firstTarget}.memory` },
      { name: 'Provided', type: 'string', jsonPath: conditionPath('RecommendationProvided', 'status') },
    ],
  }),
];
