// Small random node pools, each with a namespace of its own, and a drainer for them. Many share one cluster.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS, workloadOf } from '../../hooks/eviction/inspect.js';
import { isLive, isReady, isUnschedulable } from '../../hooks/kube/pods.js';
import { BUDGETS, NODES, PODS } from '../../hooks/kube/resources.js';
import { SCALERS } from '../../schemas/eviction.js';
import { QUOTAS } from '../../schemas/limits.js';
import { until } from '../rig/cluster.js';
import { START_SECONDS as START_ANNOTATION } from '../rig/kubelet.js';
import { tryEviction } from './drainer.js';
import * as objects from './objects.js';
import { seeded } from './random.js';

const START_SECONDS = 3;
/** Long enough for a loaded machine to start a pod. */
const LIMIT_SECONDS = 20;

const spread = (name) => ({
  topologySpreadConstraints: [
    {
      topologyKey: 'kubernetes.io/hostname',
      maxSkew: 1,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: name } },
    },
  ],
});

const SHAPES = [
  ['Deployment', {}],
  ['Deployment', {}],
  ['Deployment', {}],
  ['Deployment', { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } }],
  ['Deployment', { strategy: { type: 'Recreate' } }],
  ['StatefulSet', {}],
];

/** Plain data, so that a failing test can print it. Each pod asks for one CPU, or two. */
export function randomPool(seed) {
  const random = seeded(seed);
  const pick = (...list) => list[Math.floor(random() * list.length)];
  const size = pick(2, 2, 3);
  const workloads = ['web', 'api', 'db'].map((name) => ({
    name,
    shape: pick(...SHAPES),
    replicas: pick(1, 2, 2, size),
    cpu: pick(1, 1, 2),
    floor: pick(undefined, '1', '1', '1', '2', '100%'),
    placement: pick('any', 'any', 'any', 'apart', 'spread'),
    budget: pick(...Array(6).fill(undefined), { maxUnavailable: 1 }, { minAvailable: 1 }),
    hasBrokenPod: random() < 0.08,
  }));
  const cpu = workloads.reduce((sum, one) => sum + one.replicas * one.cpu, 0);
  return {
    namespace: `pool-${seed}`,
    nodes: Array(size).fill(Math.max(6, Math.ceil(cpu / size) + 2)),
    spares: Array.from({ length: pick(0, 1, 2, 2) }, () => ({ cpu: pick(3, 6, 12, 12), isTainted: random() < 0.15 })),
    sparePods: pick(undefined, undefined, undefined, 0, 1),
    workloads,
    drain: { size: pick(1, size, size, size), atOnce: pick(1, 1, 2), replace: pick('never', 'before', 'after') },
  };
}

/** `pods` is a watch of every pod in the cluster. */
export async function buildPool(cluster, pods, { namespace, nodes, spares, sparePods, workloads, drain }) {
  const { kube } = cluster;
  const own = () => [...pods.objects.values()].filter((pod) => pod.metadata.namespace === namespace);
  const addNode = (name, cpu, labels = {}) => cluster.addNode(name, { pool: namespace, ...labels }, { cpu: `${cpu}` });
  const setSpec = (name, spec) => kube.patch({ ...NODES, name }, { spec });
  const isSlowToStart = (pod) => pod.metadata.annotations?.[START_ANNOTATION] && pod.spec.nodeName && !isReady(pod);
  async function start(pod) {
    await kube.patch(
      { ...PODS, namespace, name: pod.metadata.name, subresource: 'status' },
      { status: { phase: 'Running' } },
    );
    await cluster.kubelet.setReady(pod, true);
  }
  const drained = nodes.slice(0, drain.size).map((_cpu, index) => `${namespace}-old-${index}`);

  await cluster.addNamespace(namespace, { annotations: { [ANNOTATIONS.maxHoldSeconds]: `${LIMIT_SECONDS}` } });
  cluster.kubelet.setTiming(namespace, { startSeconds: 0 });
  for (const [index, cpu] of nodes.entries())
    await addNode(`${namespace}-old-${index}`, cpu, index < drain.size ? { drain: namespace } : {});
  for (const { name, shape, replicas, cpu, floor, placement, budget } of workloads) {
    const pod = {
      nodeSelector: { pool: namespace },
      // They stop at once. With the default, the forecast would allow for more, and promise less.
      terminationGracePeriodSeconds: 2,
      containers: [{ name: 'app', image: 'app:1', resources: { requests: { cpu: `${cpu}` } } }],
      ...{ apart: objects.apart(name), spread: spread(name) }[placement],
    };
    const manifest = objects.workload(shape[0], namespace, name, { ...shape[1], replicas, pod });
    manifest.metadata.annotations = floor && { [ANNOTATIONS.minAvailable]: floor };
    // Nothing waits for these pods, so whether one is Ready in time is luck. The forecast is for when it is not.
    if (!floor && !budget) manifest.spec.template.metadata.annotations = { [START_ANNOTATION]: '600' };
    await cluster.apply(manifest, ...(budget ? [objects.budget(namespace, name, budget)] : []));
  }
  const total = workloads.reduce((sum, { replicas }) => sum + replicas, 0);
  await until(
    `the pods of ${namespace}`,
    async () => {
      await Promise.all(own().filter(isSlowToStart).map(start));
      return own().filter((pod) => isReady(pod) || isUnschedulable(pod)).length === total;
    },
    90,
  );

  for (const [index, { cpu, isTainted }] of spares.entries()) {
    const name = await addNode(`${namespace}-spare-${index}`, cpu);
    if (isTainted) await setSpec(name, { taints: [{ key: 'reserved', effect: 'NoSchedule' }] });
  }
  if (sparePods !== undefined) {
    const spec = { hard: { pods: `${total + sparePods}` } };
    await cluster.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { namespace, name: 'team' }, spec });
  }
  const podsOf = (name) => own().filter((pod) => pod.metadata.labels.app === name);
  const broken = workloads.filter(({ hasBrokenPod }) => hasBrokenPod).map(({ name }) => podsOf(name).find(isReady));
  for (const pod of broken) await cluster.kubelet.setReady(pod, false);
  cluster.kubelet.setTiming(namespace, { startSeconds: START_SECONDS });

  await until(
    `the controllers to have seen ${namespace}`,
    async () => {
      const [budgets, quotas, scalers] = await Promise.all(
        [BUDGETS, QUOTAS, SCALERS].map((kind) => kube.list({ ...kind, namespace })),
      );
      return (
        broken.every(({ metadata }) => !own().some((pod) => pod.metadata.uid === metadata.uid && isReady(pod))) &&
        budgets.every(
          ({ metadata, status }) => status.currentHealthy === podsOf(metadata.name).filter(isReady).length,
        ) &&
        quotas.every(({ status }) => status.used?.pods === `${total}`) &&
        scalers.filter(({ status }) => status).length === workloads.filter(({ floor }) => floor).length
      );
    },
    90,
  );

  /** As kubectl does it, but with a retry each second. False if no pod has left for longer than a hold can last. */
  async function empty(names) {
    const left = () => own().filter((pod) => names.includes(pod.spec.nodeName));
    let [count, progressAt] = [Infinity, 0];
    for (; left().length > 0; await sleep(1000)) {
      if (left().length < count) [count, progressAt] = [left().length, Date.now()];
      if (Date.now() > progressAt + (LIMIT_SECONDS + 12) * 1000) return false;
      await Promise.all(left().filter(isLive).map(evict));
    }
    return true;
  }

  async function evict(pod) {
    const { status, message } = await tryEviction(kube, pod);
    if (![201, 404, 409, 429].includes(status)) throw new Error(message);
  }

  return {
    question: { namespace, selector: `drain=${namespace}`, atOnce: drain.atOnce, replace: drain.replace },
    readyOf: (workload) => own().filter((pod) => workloadOf(pod) === workload && isReady(pod)).length,

    /** Gives whether every node was emptied. */
    async drain() {
      const cordon = (names, unschedulable) => Promise.all(names.map((name) => setSpec(name, { unschedulable })));
      if (drain.replace === 'never') await cordon(drained, true);
      for (let first = 0; first < drained.length; first += drain.atOnce) {
        const batch = drained.slice(first, first + drain.atOnce);
        if (drain.replace === 'before') for (const name of batch) await addNode(name.replace('old', 'new'), nodes[0]);
        await cordon(batch, true);
        if (!(await empty(batch))) return false;
        if (drain.replace === 'after') await cordon(batch, false);
      }
      return true;
    },
  };
}
