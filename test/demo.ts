// `make demo`: six drains on the local cluster, as a timeline.
import { ANNOTATIONS } from '../hooks/eviction/inspect.js';
import { isLive, isReady } from '../hooks/kube/pods.js';
import { PODS } from '../hooks/kube/resources.js';
import { startCluster } from './rig/cluster.js';
import { WHICH } from './rig/metacontroller.js';
import * as objects from './support/objects.js';
import { setScene } from './support/scene.js';

console.log(`Starting a Kubernetes control plane on loopback, with ${WHICH}…`);
const cluster = await startCluster({ quiet: true });

async function act(title, scene, { timeout = 60, scaler, floor, nodes = [scene.node] }) {
  console.log(`\n${title}`);
  if (scaler) await cluster.apply(objects.scaler(scene.namespace, 'web', scaler));
  if (floor) {
    const annotation = `${ANNOTATIONS.minAvailable}=${floor}`;
    const kind = scene.manifest.kind.toLowerCase();
    console.log(`  kubectl annotate ${kind} web ${annotation}`);
    await scene.kubectl('annotate', kind, 'web', annotation);
    await scene.untilReason('Idle');
  }
  const isProtected = !!(scaler ?? floor);
  const start = Date.now();
  const known = new Map(scene.pods().map((pod) => [pod.metadata.uid, pod]));
  function say(text) {
    const ready = [...known.values()].filter(isReady).length;
    console.log(`  ${((Date.now() - start) / 1000).toFixed(1).padStart(5)} s  Ready ${ready}  ${text}`);
  }

  const pods = await cluster.watch({ ...PODS, namespace: scene.namespace }, (pod) => {
    if (!pod) return;
    const before = known.get(pod.metadata.uid);
    known.set(pod.metadata.uid, pod);
    const name = `${objects.isStandIn(pod) ? 'stand-in' : 'pod'} ${pod.metadata.name}`;
    if (!before) say(`${name} is created`);
    else if (isLive(before) && !isLive(pod))
      say(isReady(before) ? `${name} leaves ${pod.spec.nodeName}` : `${name} is dropped before it has started`);
    else if (objects.isStandIn(before) && !objects.isStandIn(pod)) say(`${name} is adopted by its ReplicaSet`);
    else if (!isReady(before) && isReady(pod)) say(`${name} is Ready on ${pod.spec.nodeName}`);
  });
  const replicas = await cluster.watch({ ...scene.address, name: undefined }, (now, before) => {
    if (before && now.spec.replicas !== before.spec.replicas)
      say(`replicas ${before.spec.replicas} → ${now.spec.replicas}`);
  });

  let isDrained = true;
  for (const node of nodes) {
    say(`kubectl drain ${node}`);
    const { code } = await scene.drain(node, `--timeout=${timeout}s`);
    say(code === 0 ? 'the drain has finished' : 'the drain is stuck: the budget refuses every eviction');
    isDrained &&= code === 0;
  }
  await scene.untilWhole();
  await (isProtected ? scene.untilReason('Idle') : scene.kubectl('uncordon', scene.node));
  pods.stop();
  replicas.stop();
  console.log(`  Ready never fell below ${scene.seen.leastReady}. Replicas: ${scene.seen.replicas.join(' → ')}.`);
  if (isDrained !== isProtected || scene.seen.leastReady < (floor ?? 1))
    throw new Error('the drain did not end as it should');
}

try {
  const slowly = { scaler: null, budget: null, timing: { startSeconds: 4 } };
  const [one, all, bare, stateful, pair] = await Promise.all([
    setScene(cluster, 'shop', { scaler: null }),
    setScene(cluster, 'bank', {
      scaler: null,
      nodes: 2,
      workload: { replicas: 2, pod: objects.apart('web') },
      spares: 2,
      budget: { maxUnavailable: 0 },
    }),
    setScene(cluster, 'blog', { scaler: null, budget: null }),
    setScene(cluster, 'queue', {
      ...slowly,
      kind: 'StatefulSet',
      nodes: 3,
      spares: 3,
      workload: { replicas: 3, pod: objects.apart('web') },
    }),
    setScene(cluster, 'proxy', {
      ...slowly,
      workload: { replicas: 2, strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } },
    }),
  ]);
  await act('1. One replica under minAvailable: 1, with no EvictionAutoScaler', one, { timeout: 8 });
  await act('2. The same, with an EvictionAutoScaler that scales the Deployment (cooldown 12 s)', one, {
    scaler: { ...objects.TARGET, cooldownSeconds: 12 },
  });
  await act('3. Two replicas under maxUnavailable: 0, which scaling cannot open: a stand-in does', all, { scaler: {} });
  await act('4. One replica with no budget at all: a floor holds the eviction until a stand-in is Ready', bare, {
    floor: 1,
  });
  await act('5. A StatefulSet gets no extra pod: each member waits until the one before it is back', stateful, {
    floor: 2,
    nodes: ['queue-1', 'queue-2', 'queue-3'],
  });
  await act('6. A pair on one node that must not surge (maxSurge: 0) goes in turn too', pair, { floor: 1 });
} finally {
  await cluster.stop();
}
