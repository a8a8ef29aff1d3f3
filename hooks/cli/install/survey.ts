// What the cluster already has.
import { REPLICA_SURGES } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import { type Address, hasStatus, type Kube, unlessMissing } from '../../kube/client.js';
import { DEPLOYMENTS, STATEFUL_SETS } from '../../kube/resources.js';
import { HOME } from './manifests.js';
import { CHOICES, type Choices } from './render.js';

interface Running extends KubeObject {
  spec: { replicas?: number; template: { spec: { containers: { image: string }[] } } };
}

const CRDS = { apiVersion: 'apiextensions.k8s.io/v1', resource: 'customresourcedefinitions' };
const CONTROLLER = {
  apiVersion: 'metacontroller.k8s.io/v1alpha1',
  resource: 'compositecontrollers',
  name: 'understudy-eviction',
};
const BINDING: Address = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  resource: 'clusterrolebindings',
  name: 'understudy-eviction',
};

/** Someone who may only view namespaces cannot read the controller, and is answered by the API group that we add. */
export async function isInstalled(kube: Kube): Promise<boolean> {
  try {
    return !!(await kube.get(CONTROLLER));
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return !!(await unlessMissing(kube.call({ method: 'GET', path: `/apis/${REPLICA_SURGES.apiVersion}` })));
  }
}

/** There is one installation in a cluster, since its controllers and webhooks are cluster-wide. */
export async function findNamespace(kube: Kube, asked: string | undefined): Promise<string> {
  const current = (await kube.get<{ subjects?: { namespace?: string }[] }>(BINDING))?.subjects?.[0]?.namespace;
  if (asked && current && asked !== current) {
    throw new Error(`Understudy is installed in the namespace ${current}, not ${asked}: leave -n out`);
  }
  return asked ?? current ?? HOME;
}

export async function findChoices(
  kube: Kube,
  namespace: string,
): Promise<Partial<Choices> & { settings: Record<string, string> }> {
  const address = { apiVersion: 'v1', resource: 'configmaps', namespace, name: 'understudy' };
  const stored = await kube.get<KubeObject & { data?: Record<string, string> }>(address);
  const choices = JSON.parse(stored?.metadata.annotations?.[CHOICES] ?? '{}') as Partial<Choices>;
  const settings = { ...stored?.data };
  // Unless someone set it apart, the probe's image follows the service's.
  if (settings.PROBE_IMAGE === choices.image) delete settings.PROBE_IMAGE;
  return { ...choices, settings };
}

/** Throws unless it is 4.16 or later. Gives its namespace, if it runs in the cluster under its usual label. */
export async function findMetacontroller(kube: Kube): Promise<string | undefined> {
  const needed = 'Understudy needs Metacontroller 4.16 or later: see https://metacontroller.github.io/metacontroller/';
  const crd = await kube.get({ ...CRDS, name: 'compositecontrollers.metacontroller.k8s.io' });
  if (!crd) throw new Error(`the cluster has no Metacontroller. ${needed}`);
  if (!JSON.stringify(crd).includes('"endpointConfigs"'))
    throw new Error(`Metacontroller's CRDs are older than 4.16. ${needed}`);

  const [running] = await findRunning(kube, 'metacontroller,metacontroller-helm');
  const image = running?.spec.template.spec.containers[0]?.image ?? '';
  const [, major, minor] = /:v?(\d+)\.(\d+)\.\d+/.exec(image) ?? [];
  if (Number(major) * 1000 + Number(minor) < 4016) throw new Error(`Metacontroller runs ${image}. ${needed}`);
  return running?.metadata.namespace;
}

export async function refuseRival(kube: Kube): Promise<void> {
  const [rival] = await findRunning(kube, 'eviction-autoscaler');
  if (!rival) return;
  const { namespace, name } = rival.metadata;
  throw new Error(
    `Azure's eviction-autoscaler runs as ${namespace}/${name}, and the two would fight: see docs/from-azure.md`,
  );
}

async function findRunning(kube: Kube, names: string): Promise<Running[]> {
  const query = { labelSelector: `app.kubernetes.io/name in (${names})` };
  const lists = await Promise.all([STATEFUL_SETS, DEPLOYMENTS].map((kind) => kube.list<Running>(kind, query)));
  return lists.flat().filter(({ spec }) => spec.replicas !== 0);
}
