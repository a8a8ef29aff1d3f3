// Reads what would protect each workload.
import type { Scaler } from '../../../schemas/eviction.js';
import type { Claim, KubeObject, Node, Pod, Workload } from '../../../schemas/kubernetes.js';
import {
  ANNOTATIONS,
  baselineOf,
  generatedScaler,
  isReleased,
  type Options,
  protectionOf,
  share,
  workloadOf,
} from '../../eviction/inspect.js';
import { conditionOf, controllerOf, isReady, readinessChangedAt } from '../../kube/pods.js';
import { CLAIMS, NAMESPACES, NODES } from '../../kube/resources.js';
import { instantOf } from '../../kube/time.js';
import { named } from '../../protocol/metacontroller.js';
import { type Cause, nodeNameOf, type Subject } from './drain.js';
import { workloadKey } from './group-by.js';
import type { Installation } from './installation.js';
import { rehearse } from './rehearse.js';

/** A pod that became Ready later than this is taken to have lost its readiness in between. */
const MAX_START_SECONDS = 1800;

/** `pods` are the live pods of one workload, and `pod` is one that would be evicted. */
export async function readSubject(
  { snapshot, faultIn }: Installation,
  pods: Subject['pods'],
  pod: Pod,
): Promise<Subject> {
  const { namespace = '' } = pod.metadata;
  const workload = await snapshot.workloadOf(pod);
  const { podManagementPolicy, minReadySeconds = 0 }: Workload['spec'] & { podManagementPolicy?: string } =
    workload?.spec ?? {};
  const started = startSecondsOf(pods);
  const subject: Subject = {
    key: workloadKey(pod),
    namespace,
    workload: workloadOf(pod),
    pods,
    replicas: workload ? baselineOf(workload) : pods.length,
    isOrdered: podManagementPolicy === 'OrderedReady',
    startSeconds: started === undefined ? undefined : started + minReadySeconds,
    floor: 0,
  };

  const home = await snapshot.get<KubeObject>({ ...NAMESPACES, name: namespace });
  if (!workload) return { ...subject, why: withNoWorkload(pod, floorSetOn(undefined, pod, home)) };
  const scaler = await snapshot.scalerOf(pod, { withNoFloor: true });
  const options = await snapshot.optionsFor(workload, scaler);
  const floor = Math.min(share(options.minAvailable ?? 0, subject.replicas), subject.replicas);
  if (floor === 0 && isZero(floorSetOn(scaler, workload, home))) return { ...subject, why: ACCEPTED };

  const claims = await snapshot.list<Claim>(CLAIMS, namespace);
  const protection = protectionOf({ scaler, pod, workload, claims, options });
  if (protection.by === 'None') return { ...subject, floor, why: cannotBeDoubled(protection.why) };
  const why = floor === 0 ? noFloor(options) : (paused(scaler, options) ?? faultIn(namespace));
  if (why) return { ...subject, floor, why };

  // The webhook creates a scaler that is missing.
  const assumed = scaler ?? generatedScaler(namespace, workload.metadata.name);
  const { mode, reason, message }: Cause & { mode?: string } =
    protection.why ?? (await rehearse(snapshot, assumed, pods.filter(isReady), workload));
  const nodes = await snapshot.list<Node>(NODES, undefined);
  const released = pods.filter((one) => isReleased({ pod: one, node: named(nodes, nodeNameOf(one)), namespace: home }));
  const hold = { limitSeconds: options.maxHoldSeconds, cap: reason ? 0 : protection.cap, mode, released };
  return { ...subject, floor, hold, why: reason ? { reason, message } : undefined };
}

function paused(scaler: Scaler | undefined, { observeOnly }: Options): Cause | undefined {
  if (observeOnly) return { reason: 'ObserveOnly', message: 'Understudy only observes it.' };
  return scaler?.spec?.suspend
    ? { reason: 'Suspended', message: 'Its EvictionAutoScaler has spec.suspend.' }
    : undefined;
}

const floorSetOn = (scaler: Scaler | undefined, ...objects: (KubeObject | undefined)[]) =>
  scaler?.spec?.minAvailable ??
  objects.map((object) => object?.metadata.annotations?.[ANNOTATIONS.minAvailable]).find((text) => text !== undefined);

const isZero = (floor: string | number | undefined) => /^\s*0+%?\s*$/.test(String(floor));

const ACCEPTED = { reason: 'NoFloor', message: 'Its floor is set to 0.', isAccepted: true } as const;
const TO_ACCEPT = `To accept the downtime, annotate it with ${ANNOTATIONS.minAvailable}=0.`;

const cannotBeDoubled = (why: Cause | undefined) => ({ reason: why?.reason, message: `${why?.message} ${TO_ACCEPT}` });

function noFloor({ errors }: Options) {
  const annotation = `${ANNOTATIONS.minAvailable}=1`;
  const cause = errors[0]?.message ?? 'All its Ready pods go at once';
  return { reason: 'NoFloor', message: `${cause}. Annotate it or its namespace with ${annotation}.`, annotation };
}

function withNoWorkload(pod: Pod, floor: string | number | undefined): Subject['why'] {
  const reason = 'UnsupportedOwner';
  const owner = controllerOf(pod);
  if (owner?.kind === 'Job')
    return { reason, message: 'A Job has no floor: an eviction ends its pod.', isAccepted: true };
  if (isZero(floor)) return ACCEPTED;
  const cause = owner
    ? 'A floor needs a controller with a scale subresource, which both you and Understudy may read.'
    : 'Nothing creates it again.';
  return { reason, message: `${cause} To accept the downtime, annotate the pod with ${ANNOTATIONS.minAvailable}=0.` };
}

/** The median time from scheduling to readiness. A restart hides how long the first start took. */
function startSecondsOf(pods: Pod[]): number | undefined {
  const times = pods
    .filter((pod) => isReady(pod) && !pod.status?.containerStatuses?.some(({ restartCount }) => restartCount))
    .map((pod) => (readinessChangedAt(pod) - instantOf(conditionOf(pod, 'PodScheduled')?.lastTransitionTime)) / 1000)
    .filter((seconds) => seconds >= 0 && seconds <= MAX_START_SECONDS)
    .sort((a, b) => a - b);
  return times[Math.floor(times.length / 2)];
}
