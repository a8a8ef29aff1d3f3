// Reads manifests/, folder by folder, as each kustomization lists it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { OURS } from '../../schemas/crd.js';
import type { Meta } from '../../schemas/kubernetes.js';
import { mapFields } from '../../schemas/map-fields.js';
import { fromYaml } from '../kube/yaml.js';
import { OPERATOR } from './names.js';
import { ROOT } from './package.js';

/** The namespace that the files are written for. */
export const DEFAULT_NAMESPACE = 'understudy';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Meta;
  [field: string]: unknown;
}

export const readFile = (...path: string[]) => fromYaml(readFileSync(join(ROOT, 'manifests', ...path), 'utf8'));

export function loadManifests(folders: string[], namespace: string): Manifest[] {
  const manifests = folders.flatMap((folder) => {
    const [{ resources }] = readFile(folder, 'kustomization.yaml') as [{ resources: string[] }];
    return resources.flatMap((file) => readFile(folder, file)) as Manifest[];
  });
  for (const { kind, metadata } of manifests) if (kind === 'Namespace') metadata.name = namespace;
  return mapFields(manifests, (key, value) => {
    if (key === 'namespace' && value === DEFAULT_NAMESPACE) return namespace;
    return typeof value === 'string' ? value.replaceAll('$(NAMESPACE)', namespace) : value;
  });
}

export const titleOf = ({ kind, metadata }: Manifest) => `${kind.toLowerCase()}/${metadata.name}`;

/** A copy of another project's CRD. We install it only in a cluster that has none. */
export const isFallback = ({ metadata }: Manifest) => !!metadata.annotations?.['understudy.internal/if-absent'];

export function isOurs(stored: Manifest): boolean {
  const { labels, annotations } = stored.metadata;
  // When the other project applies its CRD over our copy, our label stays, but its generator's annotation is added.
  if (isFallback(stored) && annotations?.['controller-gen.kubebuilder.io/version']) return false;
  return Object.entries(OURS).every(([label, value]) => labels?.[label] === value);
}

export const isCrd = ({ kind }: Manifest) => kind === 'CustomResourceDefinition';

/** A controller or a webhook configuration: an object that makes the cluster call the service. */
export const isCaller = ({ kind }: Manifest) => /(Controller|WebhookConfiguration)$/.test(kind);

export const isOperatorPart = ({ metadata }: Manifest) => metadata.name.startsWith(OPERATOR);
