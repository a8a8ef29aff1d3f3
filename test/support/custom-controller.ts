// A small custom resource that runs pods, and its controller.
import { isLive } from '../../hooks/kube/pods.js';
import { PODS } from '../../hooks/kube/resources.js';
import { podTemplate } from './objects.js';

const GROUP = 'example.com';
const pluralOf = (kind) => `${kind.toLowerCase()}s`;

export function customKind(kind, { hasScale }) {
  const scale = {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.selector',
  };
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${pluralOf(kind)}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, plural: pluralOf(kind) },
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: hasScale ? { scale } : {} }],
    },
  };
}

/** The role by which an administrator lets the service read these kinds. */
export const readerOf = (...kinds) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'custom-kinds', labels: { 'understudy.internal/aggregate-to-understudy': 'true' } },
  rules: [
    {
      apiGroups: [GROUP],
      resources: kinds.flatMap((kind) => [pluralOf(kind), `${pluralOf(kind)}/scale`]),
      verbs: ['get'],
    },
  ],
});

/** Creates the object `web`, and replaces each of its pods that is deleted. Gives the function that lists the live ones. */
export async function runCustom(cluster, kind, namespace, { replicas, pod }) {
  const apiVersion = `${GROUP}/v1`;
  const { metadata } = await cluster.apply({
    apiVersion,
    kind,
    metadata: { namespace, name: 'web' },
    spec: { replicas },
    status: { replicas, selector: 'app=web' },
  });
  const ownerReferences = [{ apiVersion, kind, name: 'web', uid: metadata.uid, controller: true }];
  const template = podTemplate('web', pod);
  const create = () =>
    cluster.kube.create(
      { ...PODS, namespace },
      { ...template, metadata: { ...template.metadata, generateName: 'web-', ownerReferences } },
    );
  const watcher = await cluster.watch({ ...PODS, namespace }, (current, previous) => {
    if (previous && isLive(previous) && !(current && isLive(current))) create();
  });
  for (let count = 0; count < replicas; count++) await create();
  return () => [...watcher.objects.values()].filter(isLive);
}
