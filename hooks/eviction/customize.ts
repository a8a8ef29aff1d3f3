// Tells Metacontroller what a sync needs to see. It keeps the answer until the next generation, or for 20 minutes.
import type { Scaler } from '../../schemas/eviction.js';
import type { CustomizeResponse, RelatedRule } from '../../schemas/metacontroller.js';
import { BUDGETS, CLAIMS, DEPLOYMENTS, PODS, REPLICA_SETS } from '../kube/resources.js';
import { isWellFormed } from '../kube/selector.js';
import { byName } from '../protocol/metacontroller.js';
import { attemptsOf, cooldownEnd, isHandled, isHandWritten, targetOf } from './spec.js';

export function customize(scaler: Scaler, now: number): CustomizeResponse {
  const { namespace, name } = scaler.metadata;
  const target = targetOf(scaler);
  return {
    relatedResources: [
      ...byName(BUDGETS, namespace, [name]),
      ...(target ? byName(target.resource, namespace, [target.name]) : []),
      ...(needsPods(scaler, now) ? podRules(scaler) : []),
    ],
  };
}

/** Every change to a related object costs a sync, so an idle scaler stops following its pods. */
function needsPods(scaler: Scaler, now: number): boolean {
  if (scaler.status?.standIns?.length) return true;
  if (isHandWritten(scaler)) return false;
  return now < cooldownEnd(scaler) || !isHandled(scaler);
}

function podRules(scaler: Scaler): RelatedRule[] {
  const { namespace } = scaler.metadata;
  const attempts = attemptsOf(scaler);
  const matchExpressions = attempts[0]?.selector;
  // Anyone who may edit the scaler can write a record, and Metacontroller would trip over a bad rule at every pod event.
  if (!matchExpressions?.every(isWellFormed)) return [];
  const names = (field: 'replicaSet' | 'deployment' | 'claims') => attempts.flatMap((attempt) => attempt[field]);
  return [
    { ...PODS, namespace, labelSelector: { matchExpressions } },
    ...byName(REPLICA_SETS, namespace, names('replicaSet')),
    ...byName(DEPLOYMENTS, namespace, names('deployment')),
    ...byName(CLAIMS, namespace, names('claims')),
  ];
}
