// A generated EvictionAutoScaler becomes the user's when they apply their own over it, by hand or from git.
import { SCALERS } from '../../../schemas/eviction.js';
import type { KubeObject } from '../../../schemas/kubernetes.js';
import { hasStatus, type Kube } from '../../kube/client.js';
import { controllerOf } from '../../kube/pods.js';
import { GENERATED, LAST_APPLIED, SERVED_BY } from '../model/marks.js';

const KUBECTL_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
export const DECORATED_BY = 'metacontroller.k8s.io/decorator-controller';

interface Fields {
  [field: string]: Fields | undefined;
}

interface Manager {
  operation?: string;
  fieldsV1?: Fields;
}

const managersOf = ({ metadata }: KubeObject) => (metadata.managedFields ?? []) as Manager[];

/** The manager that created the object, whatever its name. */
const isGenerator = ({ fieldsV1 }: Manager) => !!fieldsV1?.['f:metadata']?.['f:labels']?.[`f:${GENERATED}`];

const ownsMode = ({ fieldsV1 }: Manager) => !!fieldsV1?.['f:spec']?.['f:surgeMode'];

/** `kubectl edit` and `kubectl patch` do not count: they change a generated scaler, which stays generated. */
export function isAppliedByUser(scaler: KubeObject): boolean {
  const { annotations = {} } = scaler.metadata;
  if (annotations[KUBECTL_APPLIED] || annotations['meta.helm.sh/release-name']) return true;
  return managersOf(scaler).some((manager) => manager.operation === 'Apply' && !isGenerator(manager));
}

export async function takeOver(scaler: KubeObject, kube: Kube): Promise<void> {
  const { namespace, name } = scaler.metadata;
  const patch = takeoverPatch(scaler);
  if (!patch) return;
  await kube.patch({ ...SCALERS, namespace, name }, patch).catch((error: unknown) => {
    // It has changed or gone, and a change causes another sync.
    if (!hasStatus(error, 404, 409)) throw error;
  });
}

/** The merge patch that this scaler needs, if any. */
function takeoverPatch(scaler: KubeObject): object | undefined {
  const { resourceVersion, labels, annotations, ownerReferences } = scaler.metadata;
  const owner = controllerOf(scaler);
  if (!labels?.[GENERATED] || !owner || !resourceVersion) return undefined;
  const managers = managersOf(scaler);

  if (isAppliedByUser(scaler)) {
    const hasOwnMode =
      managers.some((manager) => ownsMode(manager) && !isGenerator(manager)) ||
      !!annotations?.[KUBECTL_APPLIED]?.includes('"surgeMode"');
    const metadata = {
      resourceVersion,
      labels: { [GENERATED]: null },
      annotations: { [DECORATED_BY]: null, [LAST_APPLIED]: null, [SERVED_BY]: null },
      ownerReferences: ownerReferences?.filter((reference) => reference !== owner),
    };
    return { metadata, spec: hasOwnMode ? {} : { surgeMode: null } };
  }

  // A server-side apply of another mode conflicts while Metacontroller is the manager of that field.
  const generator = managers.find((manager) => isGenerator(manager) && ownsMode(manager));
  if (!generator) return undefined;
  const withoutSpec = { ...generator, fieldsV1: { ...generator.fieldsV1, 'f:spec': undefined } };
  const managedFields = managers.map((manager) => (manager === generator ? withoutSpec : manager));
  return { metadata: { resourceVersion, managedFields } };
}
