import type { TSchema } from 'typebox';

/** How the installer tells our objects from another project's. */
export const OURS = { 'app.kubernetes.io/part-of': 'understudy' };

export interface Definition {
  group: string;
  version: string;
  scope: 'Namespaced' | 'Cluster';
  names: { kind: string; plural: string; shortNames?: string[] };
  description: string;
  spec: TSchema;
  status?: TSchema;
  annotations?: Record<string, string>;
  columns?: { name: string; type: string; jsonPath: string; priority?: number }[];
  scale?: { specReplicasPath: string; statusReplicasPath: string };
}

export const conditionPath = (type: string, field: string) => `.status.conditions[?(@.type=="${type}")].${field}`;

/** A CustomResourceDefinition, from the same schemas that give the types and the validators. */
export function crd({ group, version, scope, names, description, spec, status, ...extra }: Definition) {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${names.plural}.${group}`, labels: OURS, annotations: extra.annotations },
    spec: {
      group,
      scope,
      names: { ...names, singular: names.kind.toLowerCase(), listKind: `${names.kind}List` },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: status && { status: {}, scale: extra.scale },
          additionalPrinterColumns: [
            ...(extra.columns ?? []),
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          ],
          schema: { openAPIV3Schema: { type: 'object', description, properties: { spec, status } } },
        },
      ],
    },
  };
}
