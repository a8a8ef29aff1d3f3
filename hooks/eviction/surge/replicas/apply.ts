// Carries a ReplicaSurge over to its workload: a decorator asks for the change, and a webhook applies it.
import Type, { type Static } from 'typebox';
import type { AdmissionRequest, Verdict } from '../../../../schemas/admission.js';
import { REPLICA_SURGES, ReplicaSurge, Scalable, SURGE_GROUP } from '../../../../schemas/eviction.js';
import type { Workload } from '../../../../schemas/kubernetes.js';
import {
  type CustomizeResponse,
  DecoratorRequest,
  type DecoratorResponse,
} from '../../../../schemas/metacontroller.js';
import { metadataPatch } from '../../../protocol/admission.js';
import { byName, named, objectsIn } from '../../../protocol/metacontroller.js';
import { applySpecChange, requestSpecChange } from '../../../protocol/write-through.js';
import { BASELINE, baselineOf, isRaised, RAISED_TO, replicasOf, surgeName, wasReset } from '../../model/baseline.js';

/** For people, and for tools written against Azure's controller. We never read it. */
export const SURGE_ANNOTATION = 'evictionSurgeReplicas';

export const ReplicasRequest = DecoratorRequest(Scalable, {}, { [SURGE_GROUP]: ReplicaSurge });

export const Change = Type.Object({ baseline: Type.Integer({ minimum: 0 }), replicas: Type.Integer({ minimum: 0 }) });

export function relateSurge({ kind, metadata }: Scalable): CustomizeResponse {
  return { relatedResources: byName(REPLICA_SURGES, metadata.namespace, [surgeName(kind, metadata.name)]) };
}

export function requestReplicas({ object, related }: Static<typeof ReplicasRequest>, now: number): DecoratorResponse {
  const surges = related?.[SURGE_GROUP];
  if (!surges) return {};
  const raise = named(objectsIn(surges, object.metadata.namespace), surgeName(object.kind, object.metadata.name))?.spec;
  // We do not raise it again. The labels stay for now, so that the EvictionAutoScaler sees what happened.
  if (raise && wasReset(object, raise)) return requestSpecChange(object, undefined, now);

  const baseline = baselineOf(object);
  const replicas = raise?.baseline === baseline && baseline > 0 ? Math.max(baseline, raise.replicas) : baseline;
  const response = requestSpecChange(object, replicas === replicasOf(object) ? undefined : { baseline, replicas }, now);
  return {
    ...response,
    annotations: { ...response.annotations, [SURGE_ANNOTATION]: replicas > baseline ? String(replicas) : null },
    labels: isRaised(object) ? {} : { [BASELINE]: null, [RAISED_TO]: null },
  };
}

export function setReplicas(request: AdmissionRequest<Workload>): Verdict {
  return applySpecChange(request, Change, ({ baseline, replicas }, { metadata }) => {
    const label = (count: number) => (replicas > baseline ? String(count) : null);
    return [
      { op: 'add', path: '/spec/replicas', value: replicas },
      ...metadataPatch(metadata, 'labels', { [BASELINE]: label(baseline), [RAISED_TO]: label(replicas) }),
    ];
  });
}
