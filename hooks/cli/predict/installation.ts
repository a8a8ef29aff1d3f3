// Whether Understudy is installed, and where it would act.
import type { KubeObject, LabelSelector } from '../../../schemas/kubernetes.js';
import type { Kube } from '../../kube/client.js';
import { NAMESPACES } from '../../kube/resources.js';
import { matches } from '../../kube/selector.js';
import { findNamespace, isInstalled } from '../install/survey.js';
import { Snapshot, unlessForbidden } from '../snapshot.js';
import type { Cause } from './drain.js';
import { checkHealth, type Health } from './health.js';

const WEBHOOK = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  resource: 'validatingwebhookconfigurations',
  name: 'understudy-eviction',
};

export interface Installation {
  snapshot: Snapshot;
  installed: boolean;
  health: Health;
  /** Why Understudy would do nothing in this namespace. */
  faultIn: (namespace: string) => Cause | undefined;
}

export async function readInstallation(kube: Kube, namespace: string | undefined): Promise<Installation> {
  const [installed, snapshot] = await Promise.all([isInstalled(kube), Snapshot.take(kube, namespace)]);
  if (!installed) return { snapshot, installed, health: {}, faultIn: () => undefined };

  const configuration = await unlessForbidden(
    kube.get<{ webhooks?: { namespaceSelector?: LabelSelector }[] }>(WEBHOOK),
  );
  const selector = configuration?.webhooks?.[0]?.namespaceSelector ?? {};
  const leftOut = ((await unlessForbidden(snapshot.list<KubeObject>(NAMESPACES, namespace))) ?? [])
    .filter(({ metadata }) => !matches(selector, metadata.labels))
    .map(({ metadata }) => metadata.name);
  // Whatever the selector is, a ping in the installation's own namespace reaches the webhook.
  const pinged = namespace ?? 'kube-system';
  const health = await checkHealth(kube, leftOut.includes(pinged) ? await findNamespace(kube, undefined) : pinged);

  function faultIn(name: string): Cause | undefined {
    if (leftOut.includes(name))
      return { reason: 'NotSelected', message: "The eviction webhook's namespaceSelector leaves its namespace out." };
    return health.isWorking === false ? { reason: 'NotWorking', message: health.message } : undefined;
  }
  return { snapshot, installed, health, faultIn };
}
