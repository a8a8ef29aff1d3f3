// Where a floor gives less than it seems to.
import type { KubeObject, Pod } from '../../../schemas/kubernetes.js';
import { matches } from '../../kube/selector.js';
import type { Subject } from './drain.js';

export interface Service extends KubeObject {
  spec?: { selector?: Record<string, string> };
}

interface Probed {
  readinessGates?: unknown[];
  containers?: { readinessProbe?: object; startupProbe?: object; lifecycle?: { preStop?: object } }[];
}

const MESSAGES = {
  NoReadinessProbe: 'With no readiness probe, a new pod counts as available before it can serve.',
  NoPreStop: 'With no preStop hook, a pod may stop while its Service still sends it requests.',
  FloorTooHigh: 'With no extra pod, a floor of all the replicas cannot be kept. One pod is away at a time.',
};

export interface Warning {
  namespace: string;
  workload: string;
  reason: keyof typeof MESSAGES;
  message: string;
}

/** `services` are those of the workload's namespace. */
export function warningsOn({ namespace, workload, pods: [pod], hold, floor, replicas }: Subject, services: Service[]) {
  if (!hold) return [];
  const { readinessGates = [], containers = [] } = (pod.spec ?? {}) as Probed;
  const found: Record<Warning['reason'], boolean> = {
    NoReadinessProbe: readinessGates.length === 0 && !containers.some((one) => one.readinessProbe ?? one.startupProbe),
    NoPreStop: services.some((service) => serves(service, pod)) && !containers.some((one) => one.lifecycle?.preStop),
    FloorTooHigh: hold.cap === 0 && floor >= replicas,
  };
  return (Object.keys(MESSAGES) as Warning['reason'][])
    .filter((reason) => found[reason])
    .map((reason): Warning => ({ namespace, workload, reason, message: MESSAGES[reason] }));
}

const serves = ({ spec }: Service, { metadata }: Pod) =>
  Object.keys(spec?.selector ?? {}).length > 0 && matches({ matchLabels: spec?.selector }, metadata.labels);
