// `understudy uninstall`. The controllers stay until every surge has ended, since only they can end one.
import type { Kube } from '../../kube/client.js';
import { connect, type Connection } from '../../kube/connect.js';
import { report } from '../terminal.js';
import { waitUntil } from '../../installation/wait.js';
import { ALWAYS, OPTIONAL } from '../../installation/components.js';
import { CLEANUP_ROLE } from '../../installation/names.js';
import { isCaller, isCrd, isOurs, loadManifests, type Manifest } from '../../installation/manifests.js';
import { SECRET_NAMES, SECRETS } from '../../installation/secrets.js';
import { Objects } from './objects.js';
import { findNamespace } from './survey.js';
import { listIfKnown, endSurgesAhead, removeTraces, unfinished } from '../../installation/wind-down.js';

export interface UninstallOptions extends Connection {
  namespace?: string;
  purge?: boolean;
  force?: boolean;
  timeout: number;
}

const STARTS_SURGES = [
  'ValidatingWebhookConfiguration/understudy-eviction',
  'DecoratorController/understudy-nodes',
  'DecoratorController/understudy-opt-in',
  'DecoratorController/understudy-floor',
];

export async function uninstall(options: UninstallOptions): Promise<void> {
  const { kube } = await connect(options);
  const namespace = await findNamespace(kube, options.namespace);
  const manifests = loadManifests([...ALWAYS, ...OPTIONAL], namespace);
  const objects = new Objects(kube);
  const remove = async (chosen: Manifest[]) => {
    for (const manifest of chosen) await objects.remove(manifest);
  };

  await remove(manifests.filter(({ kind, metadata }) => STARTS_SURGES.includes(`${kind}/${metadata.name}`)));
  await endSurgesAhead(kube);
  report('no new surge can start');
  if (!options.force) {
    await waitUntil(
      { deadline: Date.now() + options.timeout * 1000, report },
      () => unfinished(kube),
      'The controllers are still installed. Run uninstall again to go on waiting, add --force to stop, or install to go back.',
    );
  }

  await remove(manifests.filter(isCaller));
  await removeTraces(kube);
  for (const crd of manifests.filter(isCrd)) await removeCrd(kube, objects, crd, options.purge);
  await remove(
    manifests.filter((manifest) => !isCaller(manifest) && !isCrd(manifest) && manifest.kind !== 'Namespace'),
  );
  await removeSecrets(kube, namespace);
  await kube.delete(CLEANUP_ROLE);
  // Deleting a namespace deletes whatever else people have put in it.
  const shipped = manifests.find(({ kind }) => kind === 'Namespace');
  const existing = shipped && (await objects.find(shipped));
  if (existing && isOurs(existing)) {
    if (options.purge) await remove([existing]);
    else report(`kept the namespace ${namespace}: --purge deletes it`);
  }
  report('Understudy is uninstalled');
}

/** Deleting a CRD deletes its objects, which people wrote. */
async function removeCrd(kube: Kube, objects: Objects, crd: Manifest, purge = false): Promise<void> {
  const existing = await objects.find(crd);
  if (!existing || !isOurs(existing)) return;
  const { group, names, versions } = crd.spec as {
    group: string;
    names: { plural: string };
    versions: { name: string }[];
  };
  const stored = await listIfKnown(kube, { apiVersion: `${group}/${versions[0]?.name}`, resource: names.plural });
  if (purge || stored.length === 0) await objects.remove(crd);
  else report(`kept the CRD ${crd.metadata.name} and its ${stored.length} objects: --purge deletes them`);
}

async function removeSecrets(kube: Kube, namespace: string): Promise<void> {
  const { settings, ...others } = SECRET_NAMES;
  for (const name of Object.values(others)) await kube.delete({ ...SECRETS, namespace, name });
  // A person may have created this one, and it cannot be generated again.
  const stored = await kube.get<Manifest>({ ...SECRETS, namespace, name: settings });
  if (stored && isOurs(stored)) await kube.delete({ ...SECRETS, namespace, name: settings });
}
