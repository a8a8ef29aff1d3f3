// `understudy install`. Every check comes before the first write.
import { BadInput, quote } from '../../../schemas/validate.js';
import type { Kube } from '../../kube/client.js';
import { connect, type Connection } from '../../kube/connect.js';
import { toYaml } from '../../kube/yaml.js';
import { readSettings } from '../../server/settings.js';
import { report } from '../terminal.js';
import { OPTIONAL } from '../components.js';
import { addressOf, HOME, isCrd, isFallback, isOurs, loadManifests, type Manifest, titleOf } from './manifests.js';
import { waitUntilReady } from './ready.js';
import { type Choices, hostsOf, type Installation, render } from './render.js';
import { completeSecrets, readSecrets, writeSecrets } from './secrets.js';
import { findChoices, findMetacontroller, findNamespace, refuseRival } from './survey.js';

export interface InstallOptions extends Connection, Partial<Choices> {
  namespace?: string;
  metacontrollerNamespace?: string;
  set?: Record<string, string>;
  secretsDir?: string;
  dryRun?: boolean;
  replaceCrds?: boolean;
  renewCertificate?: boolean;
  wait: boolean;
  timeout: number;
}

export async function install(options: InstallOptions): Promise<void> {
  if (options.dryRun) {
    const installation = choose(options, options.namespace ?? HOME, { settings: {} }, undefined);
    const secrets = await completeSecrets({}, hostsOf(installation), Date.now());
    process.stdout.write(toYaml(render(installation, secrets)));
    return;
  }

  const { kube } = await connect(options);
  const metacontrollerNamespace = await findMetacontroller(kube);
  await refuseRival(kube);
  const namespace = await findNamespace(kube, options.namespace);
  const installation = choose(options, namespace, await findChoices(kube, namespace), metacontrollerNamespace);
  if (!installation.image && !installation.url) {
    throw new BadInput(
      'pass --image with an image built from the Dockerfile, or --url for a service outside the cluster',
    );
  }

  const kept = await readSecrets(kube, namespace);
  if (options.renewCertificate) delete kept.server;
  const secrets = await completeSecrets(kept, hostsOf(installation), Date.now());
  const manifests = await withoutOthersObjects(kube, render(installation, secrets), options.replaceCrds);

  for (const manifest of manifests) {
    await kube.patch(addressOf(manifest), manifest, 'apply', { force: 'true' }).catch((error: Error) => {
      throw new Error(`cannot apply ${titleOf(manifest)}: ${error.message}`);
    });
  }
  const dropped = OPTIONAL.filter((feature) => !installation.features.includes(feature));
  for (const manifest of loadManifests(dropped, namespace).reverse()) {
    if (!isCrd(manifest)) await kube.delete(addressOf(manifest));
  }
  if (options.secretsDir) writeSecrets(secrets, options.secretsDir);
  report(`applied ${manifests.length} objects: ${['eviction', ...installation.features].join(', ')}`);

  if (!options.wait) return;
  await waitUntilReady(kube, installation, { deadline: Date.now() + options.timeout * 1000, report });
  report(`Understudy is ready in the namespace ${namespace}`);
}

/** A choice that is left out stays as the last run made it. */
function choose(
  options: InstallOptions,
  namespace: string,
  before: Awaited<ReturnType<typeof findChoices>>,
  metacontrollerNamespace: string | undefined,
): Installation {
  // An image with no URL moves the service back into the cluster.
  const { url, admissionUrl } = options.url || options.image ? options : { ...before, ...options };
  const settings = { ...before.settings, ...options.set };
  readSettings(settings);
  if (admissionUrl && !url) throw new BadInput(`--admission-url ${quote(admissionUrl)} needs --url`);
  return {
    namespace,
    url,
    admissionUrl,
    features: options.features ?? before.features ?? [],
    image: options.image ?? before.image,
    settings,
    metacontrollerNamespace: options.metacontrollerNamespace ?? metacontrollerNamespace ?? 'metacontroller',
  };
}

/** A namespace or a CRD may be there already, and be someone else's. */
async function withoutOthersObjects(kube: Kube, manifests: Manifest[], replaceCrds = false): Promise<Manifest[]> {
  const wanted: Manifest[] = [];
  for (const manifest of manifests) {
    const isShared = isCrd(manifest) || manifest.kind === 'Namespace';
    const existing = isShared ? await kube.get<Manifest>(addressOf(manifest)) : undefined;
    if (existing && !isOurs(existing)) {
      if (!isCrd(manifest) || isFallback(manifest)) continue;
      if (!replaceCrds) {
        throw new Error(
          `the CRD ${manifest.metadata.name} belongs to another project. Stop its controller, then pass --replace-crds: ` +
            'its objects are kept',
        );
      }
    }
    wanted.push(manifest);
  }
  return wanted;
}
