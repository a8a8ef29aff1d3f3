// Fits the shipped manifests to one installation.
import { OURS } from '../../../schemas/crd.js';
import { mapFields } from '../../../schemas/map-fields.js';
import { ALWAYS } from '../../installation/components.js';
import { isCaller, isOperatorPart, loadManifests, type Manifest } from '../../installation/manifests.js';
import { fingerprint, serviceHosts, sortedEntries, webhookPath } from '../../installation/names.js';
import { VERSION } from '../../installation/package.js';
import { base64, certificateManifest, SECRET_NAMES, secretManifest, type Secrets } from '../../installation/secrets.js';
import { type Choices, isSecretSetting } from './choices.js';
import { setFields } from './fields.js';

export interface Installation extends Choices {
  namespace: string;
  /** Where Metacontroller's labels say that it runs. */
  foundMetacontrollerNamespace?: string;
}

const DEFAULT_ADMISSION_PORT = 9443;
const IN_CLUSTER_ONLY = ['PriorityClass', 'Deployment', 'PodDisruptionBudget', 'Service', 'NetworkPolicy'];

/** Undefined for a service inside the cluster. */
function outsideUrls({ url, admissionUrl, admissionPort = DEFAULT_ADMISSION_PORT }: Installation) {
  if (!url) return undefined;
  const trim = (text: string) => text.replace(/\/+$/, '');
  return { hooks: trim(url), admission: trim(admissionUrl ?? `https://${new URL(url).hostname}:${admissionPort}`) };
}

/** The names that the certificate must hold. */
export function hostsOf(installation: Installation): string[] {
  const urls = outsideUrls(installation);
  if (!urls) return serviceHosts(installation.namespace);
  return [...new Set(Object.values(urls).map((url) => new URL(url).hostname.replace(/^\[|\]$/g, '')))];
}

/** In the order of applying: a Secret before what uses it, and the service before what calls it. */
export function render(installation: Installation, secrets: Secrets): Manifest[] {
  const { namespace, features, url, settings } = installation;
  const manifests = loadManifests([...ALWAYS, ...features], namespace).filter(
    (manifest) => !url || !(IN_CLUSTER_ONLY.includes(manifest.kind) || isOperatorPart(manifest)),
  );
  setFields(manifests, valuesOf(installation, secrets));
  const secretSettings = Object.entries(settings).filter((setting) => isSecretSetting(...setting));
  const isNamespace = ({ kind }: Manifest) => kind === 'Namespace';
  return [
    ...manifests.filter(isNamespace),
    secretManifest(namespace, SECRET_NAMES.tokens, secrets.tokens),
    certificateManifest(namespace, 'authority', secrets),
    certificateManifest(namespace, 'server', secrets),
    ...(secretSettings.length > 0
      ? [secretManifest(namespace, SECRET_NAMES.settings, Object.fromEntries(secretSettings))]
      : []),
    ...manifests.filter((manifest) => !isNamespace(manifest) && !isCaller(manifest)),
    ...manifests
      .filter(isCaller)
      .map((caller) => (caller.webhooks ? completeWebhooks : completeController)(caller, installation, secrets)),
  ];
}

/** The choices as the values of manifests/fields.yaml. */
function valuesOf(installation: Installation, { tokens }: Secrets) {
  const { features, image, url, admissionUrl, admissionPort, metacontrollerNamespace } = installation;
  const settings = sortedEntries({
    ...installation.settings,
    PROBE_IMAGE: installation.settings.PROBE_IMAGE || image || '',
  });
  return {
    admissionPort,
    networkPolicy: { metacontrollerNamespace: metacontrollerNamespace ?? installation.foundMetacontrollerNamespace },
    derived: {
      labels: OURS,
      image: image ?? `understudy:${VERSION}`,
      settings: Object.fromEntries(settings.filter((setting) => !isSecretSetting(...setting))),
      // With the tokens mixed in, nobody can use the fingerprint to guess a password.
      settingsFingerprint: fingerprint(tokens, settings),
      choices: JSON.stringify({ features, image, url, admissionUrl, admissionPort, metacontrollerNamespace }),
    },
  };
}

function completeController(manifest: Manifest, installation: Installation, { tokens, authority }: Secrets): Manifest {
  const urls = outsideUrls(installation);
  if (!urls) return manifest;
  // Metacontroller reads the secrets again only when a controller's spec changes, and no operator runs to change it.
  const query = `?secrets=${fingerprint(tokens, authority.cert)}`;
  return mapFields(manifest, (key, value) => {
    if (key === 'host') return new URL(urls.hooks).host;
    return key === 'url' && typeof value === 'string' ? urls.hooks + new URL(value).pathname + query : value;
  });
}

/** The operator would do this too, but later, and only for a service inside the cluster. */
function completeWebhooks(manifest: Manifest, installation: Installation, { tokens, authority }: Secrets): Manifest {
  const urls = outsideUrls(installation);
  const webhooks = (manifest.webhooks as { name: string; clientConfig: { service: object } }[]).map((webhook) => {
    const path = webhookPath(webhook.name, tokens.ADMISSION_TOKEN);
    const target = urls ? { url: urls.admission + path } : { service: { ...webhook.clientConfig.service, path } };
    return { ...webhook, clientConfig: { ...target, caBundle: base64(authority.cert) } };
  });
  return { ...manifest, webhooks };
}
