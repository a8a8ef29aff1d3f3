// Builders for the objects that the drain tests create.
import { STAND_IN_LABEL } from '../../hooks/kube/pods.js';
import { SCALERS } from '../../schemas/eviction.js';

export const TARGET = { targetKind: 'Deployment', targetName: 'web' };

export const isStandIn = (pod) => !!pod.metadata.labels?.[STAND_IN_LABEL];

export function podTemplate(name, spec = {}, labels = {}) {
  return {
    metadata: { labels: { app: name, ...labels } },
    spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
  };
}

export function workload(kind, namespace, name, { pod, labels, ...spec } = {}) {
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { namespace, name },
    spec: { replicas: 1, selector: { matchLabels: { app: name } }, template: podTemplate(name, pod, labels), ...spec },
  };
}

export function budget(namespace, name, spec = { minAvailable: 1 }) {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { namespace, name },
    spec: { selector: { matchLabels: { app: name } }, ...spec },
  };
}

export function scaler(namespace, name, spec = {}) {
  return { apiVersion: SCALERS.apiVersion, kind: 'EvictionAutoScaler', metadata: { namespace, name }, spec };
}

export function hpa(namespace, name, minReplicas, maxReplicas = minReplicas) {
  return {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { namespace, name },
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
      minReplicas,
      maxReplicas,
    },
  };
}

/** No two pods of the workload on one node. */
export const apart = (name) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: name } } },
      ],
    },
  },
});
