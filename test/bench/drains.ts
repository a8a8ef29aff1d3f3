// `kubectl drain` of a node that holds `size` one-replica Deployments, each under minAvailable: 1 or with a floor of 1.
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { controllerOf, isLive, isReady } from '../../hooks/kube/pods.js';
import { PODS } from '../../hooks/kube/resources.js';
import { until } from '../rig/cluster.js';
import * as objects from '../support/objects.js';
import { BY_HAND, requestsOf, untilSettled } from './contenders.js';
import { idleMs, isWrite } from './figures.js';

const namespace = 'drained';

const titleOf = ({ by, verb, resource, subresource, code }) =>
  `${by} ${verb} ${resource}${subresource ? `/${subresource}` : ''}${code >= 400 ? ` (${code})` : ''}`;

/** Gives a function that measures one drain. The pods move back and forth between two nodes. */
export async function prepareDrains(
  contender,
  cluster,
  size,
  { otherScalers = 0, timing = {}, hasFloor = false } = {},
) {
  const nodes = [await cluster.addNode('left')];
  await cluster.addNamespace(namespace, { annotations: hasFloor ? { [ANNOTATIONS.minAvailable]: '1' } : {} });
  cluster.kubelet.setTiming(namespace, timing);
  const manifests = Array.from({ length: size }, (_, index) =>
    objects.workload('Deployment', namespace, `app-${index}`),
  );
  for (const manifest of manifests)
    await (hasFloor ? cluster.apply(manifest) : addWorkload(contender, cluster, manifest));

  let timeline = [];
  let watcher;
  const pods = () => [...(watcher?.objects.values() ?? [])].filter(isLive);
  const sample = () => ({
    at: Date.now(),
    ready: pods().filter(isReady).length,
    extra: Math.max(0, pods().length - size),
  });
  watcher = await cluster.watch({ ...PODS, namespace }, () => timeline.push(sample()));
  const isWhole = () => pods().length === size && pods().every((pod) => isReady(pod) && !objects.isStandIn(pod));
  const untilWhole = () => until('the workloads to be whole', isWhole, 600);
  await untilWhole();
  nodes.push(await cluster.addNode('right'));

  /** With `toTheEnd`, the extra pods are given back at the contender's own pace, and that is measured too. */
  return async function drain({ toTheEnd }) {
    await untilSettled(contender, cluster, size + otherScalers);
    const [node, spare] = nodes;
    timeline = [sample()];
    const [start, idleBefore, startsBefore] = [timeline[0].at, idleMs(), cluster.kubelet.started.length];
    const byHand =
      contender === BY_HAND && Promise.all(manifests.map((manifest) => createByHand(cluster, manifest, spare)));
    const { code, stderr } = await cluster.kubectl('drain', node, '--timeout=400s');
    const seconds = (Date.now() - start) / 1000;
    const busyPercent = 100 - (idleMs() - idleBefore) / seconds / 10;
    if (code !== 0) throw new Error(`${contender.name} did not finish the drain: ${stderr.slice(-300)}`);

    if (byHand) await byHand.then(() => removeBarePods(cluster, pods));
    await (toTheEnd || byHand ? untilWhole() : contender.hurry(cluster, untilWhole));
    await untilSettled(contender, cluster, size + otherScalers);
    if (timing.stopSeconds) await until('the last pods to stop', () => watcher.objects.size === size);
    const requests = requestsOf(contender, cluster, start);
    await cluster.kubectl('uncordon', node);
    nodes.reverse();

    const podMs = timeline
      .slice(1)
      .reduce((sum, { at }, index) => sum + (at - timeline[index].at) * timeline[index].extra, 0);
    return {
      seconds,
      busyPercent,
      starts: (cluster.kubelet.started.length - startsBefore) / size,
      leastReady: Math.min(...timeline.map(({ ready }) => ready)),
      events: requests.filter(({ resource }) => resource === 'events').length / size,
      ownReads: requests.filter((request) => request.by === 'understudy' && !isWrite(request)).length / size,
      firstPodMs: timeline.find(({ extra }) => extra > 0).at - start,
      podSeconds: podMs / 1000 / size,
      requests: requests.length / size,
      callers: requests.map(titleOf),
      writes: requests.filter(isWrite).length / size,
      rereads: requests.filter((request) => request.by === 'metacontroller' && !isWrite(request)).length / size,
      timeline: timeline.map((point) => ({ ...point, at: (point.at - start) / 1000 })),
    };
  };
}

export async function addWorkload(contender, cluster, manifest) {
  const { namespace, name } = manifest.metadata;
  const spec = contender.scaler();
  await cluster.apply(
    manifest,
    objects.budget(namespace, name),
    ...(spec ? [objects.scaler(namespace, name, spec)] : []),
  );
}

/** Of another revision, as it were, so that no ReplicaSet adopts it. The scheduler places it, like any other. */
function createByHand({ kube }, { metadata, spec: { template } }, node) {
  const pod = {
    metadata: { ...template.metadata, name: `${metadata.name}-by-hand` },
    spec: { ...template.spec, nodeSelector: { 'kubernetes.io/hostname': node } },
  };
  return kube.create({ ...PODS, namespace }, pod);
}

async function removeBarePods({ kube }, pods) {
  await until('the replacements', () => pods().every(isReady));
  for (const pod of pods()) if (!controllerOf(pod)) await kube.delete({ ...PODS, namespace, name: pod.metadata.name });
}
