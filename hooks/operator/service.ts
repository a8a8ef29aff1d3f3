// The service's Deployment: the environment that its pods get, and restarts when that environment changes.
import type { KubeObject, Pod } from '../../schemas/kubernetes.js';
import type { Kube } from '../kube/client.js';
import { hasEnded } from '../kube/pods.js';
import { DEPLOYMENTS, PODS } from '../kube/resources.js';
import { CONFIG_MAP } from '../cli/install/choices.js';
import { fingerprint, SETTINGS_FINGERPRINT, sortedEntries } from '../cli/install/render.js';
import { readSecret } from '../installation/secrets.js';
import { report } from '../cli/terminal.js';

/** On the pod template. No manifest sets it, so applying the manifests again leaves it alone. */
const SECRETS_FINGERPRINT = 'understudy.internal/secrets';

type Variables = Record<string, string>;

interface Source {
  name: string;
  optional?: boolean;
}

interface Container {
  name: string;
  env?: { name: string; value?: string }[];
  envFrom?: { configMapRef?: Source; secretRef?: Source }[];
}

export interface Service extends KubeObject {
  spec: { template: { metadata: { annotations?: Variables }; spec: { containers: Container[] } } };
  status?: { observedGeneration?: number; replicas?: number; updatedReplicas?: number; readyReplicas?: number };
}

export interface Environment {
  all: Variables;
  fromSecrets: Variables;
}

export const podsOf = (kube: Kube, namespace: string, name: string) =>
  kube.list<Pod>({ ...PODS, namespace }, { labelSelector: `app.kubernetes.io/name=${name}` });

export async function readService(kube: Kube, namespace: string): Promise<Service> {
  const service = await kube.get<Service>({ ...DEPLOYMENTS, namespace, name: 'understudy' });
  if (!service) throw new Error(`there is no deployment/understudy in the namespace ${namespace}. Do not rename it`);
  return service;
}

/** Reads the variables as the kubelet does: a later source overrides an earlier one, and `env` overrides them all. */
export async function readEnvironment(kube: Kube, namespace: string, service: Service): Promise<Environment> {
  const { env = [], envFrom = [] } = service.spec.template.spec.containers.find(isOurContainer) ?? {};
  const environment = { all: {}, fromSecrets: {} };
  for (const { configMapRef, secretRef } of envFrom) {
    const { name = '', optional } = secretRef ?? configMapRef ?? {};
    const data = await (secretRef ? readSecret : readConfigMap)(kube, namespace, name);
    if (!data && !optional) throw new Error(`there is no ${secretRef ? 'secret' : 'configmap'}/${name} yet`);
    Object.assign(environment.all, data);
    if (secretRef) Object.assign(environment.fromSecrets, data);
  }
  for (const { name, value } of env) Object.assign(environment.all, { [name]: value });
  return environment;
}

const isOurContainer = ({ name }: Container) => name === 'understudy';

async function readConfigMap(kube: Kube, namespace: string, name: string): Promise<Variables | undefined> {
  const configMap = await kube.get<{ data?: Variables }>({ ...CONFIG_MAP, namespace, name });
  return configMap && (configMap.data ?? {});
}

/** Starts a rollout if the pods have an older environment or CA. Returns whether it did. */
export async function restartIfStale(kube: Kube, service: Service, environment: Environment, ca: string) {
  const { annotations = {} } = service.spec.template.metadata;
  // Helm and `install` restart the pods for a new ConfigMap themselves. kustomize does not.
  const watched = annotations[SETTINGS_FINGERPRINT] ? environment.fromSecrets : environment.all;
  const wanted = fingerprint(sortedEntries(watched), ca);
  if (annotations[SECRETS_FINGERPRINT] === wanted) return false;
  const { namespace, name } = service.metadata;
  const template = { metadata: { annotations: { [SECRETS_FINGERPRINT]: wanted } } };
  await kube.patch({ ...DEPLOYMENTS, namespace, name }, { spec: { template } });
  report('restarting the service with its current settings and secrets');
  return true;
}

/** Only pods of the current template can answer. An old pod answers on open connections until it has stopped. */
export async function isRolledOut(kube: Kube, namespace: string, { metadata, status = {} }: Service) {
  const isUpdated = status.observedGeneration === metadata.generation && status.updatedReplicas === status.replicas;
  if (!isUpdated || !status.readyReplicas) return false;
  // The timestamp is the end of the grace period. A pod on a lost node stays in the API long after that.
  const isStopping = (pod: Pod) =>
    !hasEnded(pod) && !!pod.metadata.deletionTimestamp && Date.parse(pod.metadata.deletionTimestamp) > Date.now();
  return !(await podsOf(kube, namespace, 'understudy')).some(isStopping);
}
