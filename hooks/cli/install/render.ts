// Fits the shipped manifests to one installation.
import { digest } from '../../kube/names.js';
import { ALWAYS } from '../../installation/components.js';
import { CHOICES, type Choices, isSecretSetting, USUAL_METACONTROLLER_NAMESPACE } from './choices.js';
import {
  isCaller,
  isOperatorPart,
  loadManifests,
  type Manifest,
  mapFields,
  serviceHost,
  webhookPath,
} from '../../installation/manifests.js';
import { base64, certificateManifest, SECRET_NAMES, secretManifest, type Secrets } from '../../installation/secrets.js';

export interface Installation extends Choices {
  namespace: string;
  /** Where Metacontroller's labels say that it runs. */
  foundMetacontrollerNamespace?: string;
}

/** On the service's pod template. It changes with the settings, because a pod reads them only when it starts. */
export const SETTINGS_FINGERPRINT = 'understudy.internal/settings';

const DEFAULT_ADMISSION_PORT = 9443;
const IN_CLUSTER_ONLY = ['Deployment', 'PodDisruptionBudget', 'Service', 'NetworkPolicy'];

/** Undefined for a service inside the cluster. */
function outsideUrls({ url, admissionUrl, admissionPort = DEFAULT_ADMISSION_PORT }: Installation) {
  if (!url) return undefined;
  const trim = (text: string) => text.replace(/\/+$/, '');
  return { hooks: trim(url), admission: trim(admissionUrl ?? `https://${new URL(url).hostname}:${admissionPort}`) };
}

/** The names that the certificate must hold. */
export function hostsOf(installation: Installation): string[] {
  const urls = outsideUrls(installation);
  if (!urls) return [serviceHost(installation.namespace)];
  return [...new Set(Object.values(urls).map((url) => new URL(url).hostname.replace(/^\[|\]$/g, '')))];
}

export const fingerprint = (...parts: unknown[]) => digest(JSON.stringify(parts), 12);

export const sortedEntries = (map: object) => Object.entries(map).sort(([a], [b]) => a.localeCompare(b));

/** In the order of applying: a Secret before what uses it, and the service before what calls it. */
export function render(chosen: Installation, secrets: Secrets): Manifest[] {
  const { namespace, features, url, image = '' } = chosen;
  const shipped = loadManifests([...ALWAYS, ...features], namespace);
  const defaults = shipped.find(({ kind }) => kind === 'ConfigMap')?.data as Record<string, string>;
  const settings: Record<string, string> = { ...defaults, ...chosen.settings };
  settings.PROBE_IMAGE = chosen.settings.PROBE_IMAGE || image;
  if (!settings.PROBE_IMAGE) delete settings.PROBE_IMAGE;
  const installation = { ...chosen, settings };

  const fitted = shipped
    .filter((manifest) => !url || !(IN_CLUSTER_ONLY.includes(manifest.kind) || isOperatorPart(manifest)))
    .map((manifest) => fit(manifest, installation, secrets));
  const secretSettings = Object.entries(settings).filter((setting) => isSecretSetting(...setting));
  const isNamespace = ({ kind }: Manifest) => kind === 'Namespace';
  return [
    ...fitted.filter(isNamespace),
    secretManifest(namespace, SECRET_NAMES.tokens, secrets.tokens),
    certificateManifest(namespace, 'authority', secrets),
    certificateManifest(namespace, 'server', secrets),
    ...(secretSettings.length > 0
      ? [secretManifest(namespace, SECRET_NAMES.settings, Object.fromEntries(secretSettings))]
      : []),
    ...fitted.filter((manifest) => !isNamespace(manifest) && !isCaller(manifest)),
    ...fitted.filter(isCaller),
  ];
}

function fit(manifest: Manifest, installation: Installation, secrets: Secrets): Manifest {
  if (manifest.kind === 'ConfigMap') return fitConfigMap(manifest, installation);
  if (manifest.kind === 'Deployment') return fitDeployment(manifest, installation, secrets);
  if (manifest.kind === 'NetworkPolicy') return fitNetworkPolicy(manifest, installation);
  if (manifest.kind.endsWith('Controller')) return fitController(manifest, installation, secrets);
  if (manifest.kind.endsWith('WebhookConfiguration')) return fitWebhooks(manifest, installation, secrets);
  return manifest;
}

function fitConfigMap(manifest: Manifest, installation: Installation): Manifest {
  const { features, image, url, admissionUrl, admissionPort, metacontrollerNamespace, settings } = installation;
  const choices = JSON.stringify({ features, image, url, admissionUrl, admissionPort, metacontrollerNamespace });
  const publicSettings = Object.entries(settings).filter((setting) => !isSecretSetting(...setting));
  return {
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { [CHOICES]: choices } },
    data: Object.fromEntries(publicSettings),
  };
}

function fitDeployment(manifest: Manifest, installation: Installation, { tokens }: Secrets): Manifest {
  const { image, settings, admissionPort = DEFAULT_ADMISSION_PORT } = installation;
  return mapFields(manifest, (key, value) => {
    const field = value as { name?: string; metadata?: object } | null;
    if (key === 'image') return image ?? value;
    if (field?.name === 'ADMISSION_PORT') return { ...field, value: String(admissionPort) };
    if (field?.name === 'admission') return { ...field, containerPort: admissionPort };
    if (key !== 'template' || isOperatorPart(manifest)) return value;
    // With the tokens mixed in, nobody can use the fingerprint to guess a password.
    const annotations = { [SETTINGS_FINGERPRINT]: fingerprint(tokens, sortedEntries(settings)) };
    return { ...field, metadata: { ...field?.metadata, annotations } };
  });
}

function fitNetworkPolicy(manifest: Manifest, installation: Installation): Manifest {
  const admitted = installation.metacontrollerNamespace ?? installation.foundMetacontrollerNamespace;
  return mapFields(manifest, (key, value) =>
    key === 'kubernetes.io/metadata.name' && value === USUAL_METACONTROLLER_NAMESPACE ? (admitted ?? value) : value,
  );
}

function fitController(manifest: Manifest, installation: Installation, { tokens, authority }: Secrets): Manifest {
  const urls = outsideUrls(installation);
  if (!urls) return manifest;
  // Metacontroller reads the secrets again only when a controller's spec changes, and no operator runs to change it.
  const query = `?secrets=${fingerprint(tokens, authority.cert)}`;
  return mapFields(manifest, (key, value) => {
    if (key === 'host') return new URL(urls.hooks).host;
    return key === 'url' && typeof value === 'string' ? urls.hooks + new URL(value).pathname + query : value;
  });
}

function fitWebhooks(manifest: Manifest, installation: Installation, { tokens, authority }: Secrets): Manifest {
  const urls = outsideUrls(installation);
  const webhooks = (manifest.webhooks as { name: string; clientConfig: { service: object } }[]).map((webhook) => {
    const path = webhookPath(webhook.name, tokens.ADMISSION_TOKEN);
    const target = urls ? { url: urls.admission + path } : { service: { ...webhook.clientConfig.service, path } };
    return { ...webhook, clientConfig: { ...target, caBundle: base64(authority.cert) } };
  });
  return { ...manifest, webhooks };
}
