// The webhook that gives a new pod its stop delay. Most pods of the cluster pass it, so it answers from recent reads.
import type { AdmissionRequest, PatchOperation, Verdict } from '../../../schemas/admission.js';
import type { Claim, DraftPod, Pod, Service } from '../../../schemas/kubernetes.js';
import type { Kube } from '../../kube/client.js';
import { claimNamesOf } from '../../kube/pods.js';
import { CLAIMS, SERVICES } from '../../kube/resources.js';
import { metadataPatch, pointer } from '../../protocol/admission.js';
import type { ClusterCall } from '../../server/feature.js';
import { surveyOf } from '../live/locate.js';
import type { SharedReads } from '../live/shared-reads.js';
import { STEADY_MS, VERSION_MS } from '../model/durations.js';
import { STOP_DELAY } from '../model/marks.js';
import { graceSecondsOf, hasPreStop, isBehindService, lacksStopDelay, stopDelayOf } from '../model/stop-delay.js';

export async function addStopDelay(
  { object, namespace = '' }: AdmissionRequest<DraftPod>,
  shared: SharedReads,
  { kube }: ClusterCall,
): Promise<Verdict> {
  if (!lacksStopDelay(object.spec)) return {};
  const pod = { ...object, metadata: { name: '', ...object.metadata, namespace } };
  const seconds = await delayFor(pod, shared, kube);
  if (seconds === 0) return {};
  const conditions = await Promise.all([hasService(pod, shared, kube), knowsSleep(shared, kube)]);
  return conditions.every(Boolean) ? { patch: patchFor(object, seconds) } : {};
}

async function delayFor(pod: Pod, shared: SharedReads, kube: Kube): Promise<number> {
  const { namespace = '' } = pod.metadata;
  const { scaler, workload, options } = await surveyOf(kube, shared, pod, STEADY_MS);
  if (!workload || !options.minAvailable) return 0;
  const claims = await Promise.all(
    claimNamesOf(pod.spec).map((name) => shared.get<Claim>(kube, { ...CLAIMS, namespace, name })),
  );
  return stopDelayOf({ scaler, workload, pod, options, claims: claims.filter((claim) => claim !== undefined) });
}

/** A Service is mostly created just before its pods, so only a new list can say that there is none. */
async function hasService({ metadata }: Pod, shared: SharedReads, kube: Kube): Promise<boolean> {
  const isIn = async (maxAgeMs: number) =>
    isBehindService(
      metadata,
      await shared.list<Service>(kube, { ...SERVICES, namespace: metadata.namespace }, {}, maxAgeMs),
    );
  return (await isIn(STEADY_MS)) || isIn(0);
}

/** Before Kubernetes 1.30, the API server would drop the sleep, and then refuse the pod for its empty hook. */
async function knowsSleep(shared: SharedReads, kube: Kube): Promise<boolean> {
  const read = () => kube.call<{ minor: string }>({ method: 'GET', path: '/version' });
  return parseInt((await shared.once('the version', read, VERSION_MS)).minor, 10) >= 30;
}

/** The sleep counts against the grace period, so that grows too. A second call for one pod only serves new containers. */
function patchFor({ metadata, spec }: DraftPod, seconds: number): PatchOperation[] {
  const preStop = { sleep: { seconds } };
  const add = (value: unknown, ...path: (string | number)[]) => ({ op: 'add', path: pointer(...path), value }) as const;
  const hooks = (spec.containers ?? []).flatMap((container, index) =>
    hasPreStop(container) ? [] : add({ ...container.lifecycle, preStop }, 'spec', 'containers', index, 'lifecycle'),
  );
  // The API server refuses a sleep that is longer than the grace period, whatever the annotation says.
  const hasGrown = !!metadata.annotations?.[STOP_DELAY] && graceSecondsOf(spec) > seconds;
  if (hasGrown) return hooks;
  return [
    ...hooks,
    add(graceSecondsOf(spec) + seconds, 'spec', 'terminationGracePeriodSeconds'),
    ...metadataPatch(metadata, 'annotations', { [STOP_DELAY]: String(seconds) }),
  ];
}
