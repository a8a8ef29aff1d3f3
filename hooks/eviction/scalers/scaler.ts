// The EvictionAutoScalers that we generate, for a budget that opts in or for a workload that has a floor.
import { type Scaler, SCALERS } from '../../../schemas/eviction.js';
import { KubeObject, type Workload } from '../../../schemas/kubernetes.js';
import type { CustomizeResponse } from '../../../schemas/metacontroller.js';
import { claimNamesOf } from '../../kube/pods.js';
import { NAMESPACES } from '../../kube/resources.js';
import { byName, named, objectsIn } from '../../protocol/metacontroller.js';
import { GENERATED, MOUNTS } from '../model/marks.js';
import { DECORATED_BY, isAppliedByUser } from './takeover.js';

const SCALER_GROUP = 'EvictionAutoScaler.eviction-autoscaler.azure.com/v1';
export const ATTACHMENTS = { [SCALER_GROUP]: KubeObject };
export const RELATED = { [SCALER_GROUP]: KubeObject, 'Namespace.v1': KubeObject };

type Groups = Partial<Record<string, Record<string, KubeObject>>> | null;

interface Owner {
  metadata: { namespace: string; name: string };
}

export const generatedScaler = (namespace: string, name: string, annotations?: Record<string, string>): Scaler => ({
  apiVersion: SCALERS.apiVersion,
  kind: 'EvictionAutoScaler',
  metadata: { name, namespace, labels: { [GENERATED]: 'true' }, ...(annotations && { annotations }) },
  spec: { surgeMode: 'StandIn' },
});

/** An idle scaler sees only what its own object names, and whether a workload can be doubled depends on its claims. */
export function claimsNote({ spec }: Workload) {
  const claims = claimNamesOf(spec.template?.spec);
  return claims.length > 0 ? { [MOUNTS]: claims.join(',') } : undefined;
}

/** A workload's scaler as Metacontroller would create it, so that the floor's decorator takes it for its own. */
export function attachedScaler(workload: Workload): Scaler {
  const { apiVersion = '', kind = '', metadata } = workload;
  const { namespace = '', name, uid = '' } = metadata;
  const scaler = generatedScaler(namespace, name, { ...claimsNote(workload), [DECORATED_BY]: 'understudy-floor' });
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  return { ...scaler, metadata: { ...scaler.metadata, ownerReferences } };
}

export function relateGenerated({ metadata: { namespace, name } }: Owner): CustomizeResponse {
  return { relatedResources: [...byName(NAMESPACES, undefined, [namespace]), ...byName(SCALERS, namespace, [name])] };
}

/** What the decorator of a budget or of a workload is shown. */
export function observeGenerated(request: { object: Owner; attachments?: Groups; related?: Groups }) {
  const { namespace, name } = request.object.metadata;
  const attached = named(objectsIn(request.attachments?.[SCALER_GROUP], namespace), name);
  const isNameTaken = !attached && !!named(objectsIn(request.related?.[SCALER_GROUP], namespace), name);
  return {
    attached,
    namespace: named(Object.values(request.related?.['Namespace.v1'] ?? {}), namespace),

    /** If `isWanted` is not known, things stay as they are. So does a scaler that is about to become the user's. */
    attachments: (isWanted: boolean | undefined, annotations?: Record<string, string>): Scaler[] => {
      const isKept = !!attached && (isWanted === undefined || isAppliedByUser(attached));
      return isKept || (isWanted && !isNameTaken) ? [generatedScaler(namespace, name, annotations)] : [];
    },
  };
}
