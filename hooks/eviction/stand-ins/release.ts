// Acts on the stand-ins that the status has let go. The status may be stale, so each pod is read again first.
import type { Scaler, StandInStatus } from '../../../schemas/eviction.js';
import type { Pod } from '../../../schemas/kubernetes.js';
import type { DecoratorResponse } from '../../../schemas/metacontroller.js';
import { evict } from '../../kube/evict.js';
import { controllerOf, isLive, isReady } from '../../kube/pods.js';
import { PODS } from '../../kube/resources.js';
import type { ClusterCall } from '../../server/feature.js';
import { raiseCondition } from '../pod-condition.js';
import { HANDED_OVER, isHandedOver } from './pod.js';

/** A refusal usually means that the budget's status is a moment behind the pods. */
const RETRY_SECONDS = 1;

export async function release(scaler: Scaler, call: ClusterCall): Promise<DecoratorResponse> {
  const leaving = (scaler.status?.standIns ?? []).filter(
    ({ phase }) => phase === 'Releasing' || phase === 'HandingOver',
  );
  let isDone = true;
  // One at a time: parallel evictions under one budget only conflict with each other.
  for (const standIn of leaving) isDone = (await letGo(scaler, standIn, call)) && isDone;
  return isDone ? {} : { resyncAfterSeconds: RETRY_SECONDS };
}

async function letGo(
  scaler: Scaler,
  { name, uid, phase, replaces, isSurplus }: StandInStatus,
  { kube, log, now }: ClusterCall,
): Promise<boolean> {
  const { namespace } = scaler.metadata;
  const pod = await kube.get<Pod>({ ...PODS, namespace, name });
  const owner = pod && controllerOf(pod);
  if (!uid || pod?.metadata.uid !== uid || !owner || owner.uid !== scaler.metadata.uid) return true;
  if (pod.metadata.deletionTimestamp || isHandedOver(pod)) return true;

  // An eviction checks the budget and a hand-over does not, so a surplus pod is offered one every time.
  if (phase === 'Releasing' || isSurplus) {
    const result = await evict(kube, { namespace, name, uid });
    log.info({ namespace, pod: name, ...result }, 'tried to evict a stand-in');
    if (result.outcome !== 'refused') return true;
    if (phase === 'Releasing') return false;
  }

  // If the stuck pod has recovered since, the ReplicaSet would have to drop a Ready one.
  const stuck = replaces ? await kube.get<Pod>({ ...PODS, namespace, name: replaces }) : undefined;
  if (replaces && (!stuck || !isLive(stuck) || isReady(stuck))) return true;
  const message = 'This stand-in is being given to its ReplicaSet.';
  await raiseCondition(kube, pod, { type: HANDED_OVER, reason: 'HandedOver', message }, now);
  log.info({ namespace, pod: name }, 'stand-in handed over');
  return true;
}
