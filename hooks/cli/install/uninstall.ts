// `understudy uninstall`. The controllers stay until every surge has ended, since only they can end one.
import { REPLICA_SURGES, type Scaler, SCALERS } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import { DRAINING_SINCE } from '../../eviction/attempts/nodes.js';
import { GENERATED } from '../../eviction/opt-in.js';
import { BASELINE } from '../../eviction/replicas/stamp.js';
import { cooldownEnd } from '../../eviction/spec.js';
import { type Address, type Kube, unlessMissing } from '../../kube/client.js';
import { connect, type Connection } from '../../kube/connect.js';
import { STAND_IN_LABEL } from '../../kube/pods.js';
import { DEPLOYMENTS, NODES, PODS, STATEFUL_SETS } from '../../kube/resources.js';
import { report } from '../terminal.js';
import { waitUntil } from '../wait.js';
import { ALWAYS, OPTIONAL } from '../features.js';
import { addressOf, isCaller, isCrd, isOurs, loadManifests, type Manifest } from './manifests.js';
import { SECRET_NAMES } from './secrets.js';
import { findNamespace } from './survey.js';

export interface UninstallOptions extends Connection {
  namespace?: string;
  purge?: boolean;
  timeout: number;
}

const STARTS_SURGES = [
  'ValidatingWebhookConfiguration/understudy-eviction',
  'DecoratorController/understudy-nodes',
  'DecoratorController/understudy-opt-in',
];

export async function uninstall(options: UninstallOptions): Promise<void> {
  const { kube } = await connect(options);
  const namespace = await findNamespace(kube, options.namespace);
  const manifests = loadManifests([...ALWAYS, ...OPTIONAL], namespace);
  const remove = async (chosen: Manifest[]) => {
    for (const manifest of chosen) await kube.delete(addressOf(manifest));
  };

  await remove(manifests.filter(({ kind, metadata }) => STARTS_SURGES.includes(`${kind}/${metadata.name}`)));
  report('no new surge can start');
  await waitUntil(
    { deadline: Date.now() + options.timeout * 1000, report },
    () => unfinished(kube),
    'The controllers are still installed. Run uninstall again to go on waiting, or install to go back.',
  );

  await remove(manifests.filter(isCaller));
  await removeTraces(kube);
  for (const crd of manifests.filter(isCrd)) await removeCrd(kube, crd, options.purge);
  for (const name of SECRET_NAMES) await kube.delete({ apiVersion: 'v1', resource: 'secrets', namespace, name });
  await remove(
    manifests.filter((manifest) => !isCaller(manifest) && !isCrd(manifest) && manifest.kind !== 'Namespace'),
  );
  // Deleting a namespace deletes whatever else people have put in it.
  const home = manifests.find(({ kind }) => kind === 'Namespace');
  const existing = home && (await kube.get<Manifest>(addressOf(home)));
  if (existing && isOurs(existing)) {
    if (options.purge) await remove([existing]);
    else report(`kept the namespace ${namespace}: --purge deletes it`);
  }
  report('Understudy is uninstalled');
}

const listIfKnown = async <T = KubeObject>(kube: Kube, address: Address, labelSelector?: string) =>
  (await unlessMissing(kube.list<T>(address, labelSelector ? { labelSelector } : {}))) ?? [];

async function unfinished(kube: Kube): Promise<string | undefined> {
  // A displaced pod may yet start a surge, until its cooldown ends.
  const isBusy = (scaler: Scaler) =>
    Date.now() < cooldownEnd(scaler) &&
    (scaler.status?.displacedPods || scaler.status?.observedGeneration !== scaler.metadata.generation);
  const objects = [
    ...(await listIfKnown<Scaler>(kube, SCALERS)).filter(isBusy),
    ...(await listIfKnown(kube, REPLICA_SURGES)),
    ...(await listIfKnown(kube, PODS, STAND_IN_LABEL)).filter(({ metadata }) => !metadata.deletionTimestamp),
    ...(await listIfKnown(kube, DEPLOYMENTS, BASELINE)),
    ...(await listIfKnown(kube, STATEFUL_SETS, BASELINE)),
  ];
  const names = objects.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`);
  return names.length > 0
    ? `surges to end: ${names.slice(0, 5).join(', ')}${names.length > 5 ? ', …' : ''}`
    : undefined;
}

async function removeTraces(kube: Kube): Promise<void> {
  for (const { metadata } of await listIfKnown(kube, SCALERS, GENERATED)) {
    await kube.delete({ ...SCALERS, namespace: metadata.namespace, name: metadata.name });
  }
  for (const { metadata } of await listIfKnown(kube, NODES)) {
    if (!metadata.annotations?.[DRAINING_SINCE]) continue;
    await unlessMissing(
      kube.patch({ ...NODES, name: metadata.name }, { metadata: { annotations: { [DRAINING_SINCE]: null } } }),
    );
  }
}

/** Deleting a CRD deletes its objects, which people wrote. */
async function removeCrd(kube: Kube, crd: Manifest, purge = false): Promise<void> {
  const existing = await kube.get<Manifest>(addressOf(crd));
  if (!existing || !isOurs(existing)) return;
  const { group, names, versions } = crd.spec as {
    group: string;
    names: { plural: string };
    versions: { name: string }[];
  };
  const objects = await listIfKnown(kube, { apiVersion: `${group}/${versions[0]?.name}`, resource: names.plural });
  if (purge || objects.length === 0) await kube.delete(addressOf(crd));
  else report(`kept the CRD ${crd.metadata.name} and its ${objects.length} objects: --purge deletes them`);
}
