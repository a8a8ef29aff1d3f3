// Rolling drains, back to back, with lagging caches and random kills. A pod watch of its own judges the result.
import { setTimeout as sleep } from 'node:timers/promises';
import { isLive, isReady } from '../../hooks/kube/pods.js';
import { NODES, PODS } from '../../hooks/kube/resources.js';
import { startCluster, until } from '../rig/cluster.js';
import * as objects from '../support/objects.js';
import { seeded } from '../support/random.js';

const PER_NAMESPACE = 12;
const NODE_NAMES = ['node-1', 'node-2', 'node-3'];
/** Short, so that surges end while the next drain is under way. */
const COOLDOWN_SECONDS = 20;
const STUCK_AFTER_MS = 240_000;

/** Replicas, the budget, and the Ready pods that it promises. Replicas mode gets the budgets that scaling can open. */
const SHAPES = {
  StandIn: [
    [1, { minAvailable: 1 }, 1],
    [2, { minAvailable: 2 }, 2],
    [3, { minAvailable: '80%' }, 3],
    [2, { minAvailable: '100%' }, 2],
    [1, { maxUnavailable: 0 }, 1],
    [3, { maxUnavailable: 1 }, 2],
  ],
  Replicas: [
    [1, { minAvailable: 1 }, 1],
    [2, { minAvailable: 2 }, 2],
    [3, { minAvailable: 3 }, 3],
    [2, { minAvailable: 1 }, 1],
    [1, { minAvailable: '50%' }, 1],
    [3, { maxUnavailable: 1 }, 2],
  ],
};

export async function soak({ mode, applyStrategy, evictions, workloads, seed, log = (_line) => {} }) {
  const [lag, chaos, pace] = [seeded(seed), seeded(seed + 1), seeded(seed + 2)];
  const cluster = await startCluster({ lagMs: () => lag() * 2000, metacontroller: { applyStrategy }, quiet: true });
  const result = { evictions: 0, drains: 0, kills: 0, dips: 0, stuck: 0, leftover: 0, pastCap: 0 };
  try {
    const fleet = await deploy(cluster, mode, workloads);
    const pods = await judge(cluster, fleet, result, log);
    const killing = new AbortController();
    const killer = killAtRandom(cluster, chaos, result, killing.signal);
    while (result.evictions < evictions && result.stuck === 0) {
      await drain(cluster, NODE_NAMES[result.drains++ % NODE_NAMES.length], pods, pace, result);
      log(JSON.stringify(result));
    }
    killing.abort();
    await killer;

    const size = [...fleet.values()].reduce((sum, { replicas }) => sum + replicas, 0);
    const leftover = () => Math.max(Math.abs(pods().length - size), pods().filter(objects.isStandIn).length);
    await until('the surges to end', () => leftover() === 0, COOLDOWN_SECONDS + 120).catch(() => {});
    return { ...result, leftover: leftover() };
  } finally {
    await cluster.stop();
  }
}

async function deploy(cluster, surgeMode, count) {
  for (const node of NODE_NAMES) await cluster.addNode(node);
  const fleet = new Map();
  for (let index = 0; index < count; index++) {
    const [replicas, budget, floor] = SHAPES[surgeMode][index % SHAPES[surgeMode].length];
    const [namespace, name] = [`team-${Math.floor(index / PER_NAMESPACE)}`, `app-${index}`];
    if (index % PER_NAMESPACE === 0) await cluster.addNamespace(namespace);
    const spec = { surgeMode, targetKind: 'Deployment', targetName: name, cooldownSeconds: COOLDOWN_SECONDS };
    await cluster.apply(
      objects.workload('Deployment', namespace, name, { replicas }),
      objects.budget(namespace, name, budget),
      objects.scaler(namespace, name, spec),
    );
    fleet.set(name, { replicas, floor, pods: new Map() });
  }
  return fleet;
}

/** Counts each fall below a budget. Resolves, once every workload is whole, with a function that lists the live pods. */
async function judge(cluster, fleet, result, log) {
  await cluster.watch(PODS, (current, previous) => {
    const { uid, name, labels } = (current ?? previous).metadata;
    const workload = fleet.get(labels.app);
    const count = (test) => [...workload.pods.values()].filter(test).length;
    const before = { ready: count(isReady), standIns: count(objects.isStandIn) };
    if (previous) workload.pods.delete(previous.metadata.uid);
    if (current && isLive(current)) workload.pods.set(uid, current);
    if (count(isReady) < Math.min(before.ready, workload.floor)) {
      result.dips++;
      log(`dip: ${labels.app} has ${count(isReady)} Ready of ${workload.floor}, after losing ${name}`);
    }
    // Every shape has a cap of one pod.
    if (count(objects.isStandIn) > Math.max(1, before.standIns)) result.pastCap++;
  });
  const all = [...fleet.values()];
  await until(
    'the workloads',
    () => all.every(({ pods, replicas }) => [...pods.values()].filter(isReady).length === replicas),
    180,
  );
  return () => all.flatMap(({ pods }) => [...pods.values()]);
}

/** As kubectl does it, but with retries 1 to 5 s apart, and with no pause before the next node. */
async function drain({ kube }, node, pods, random, result) {
  const cordon = (unschedulable) => kube.patch({ ...NODES, name: node }, { spec: { unschedulable } });
  await cordon(true);
  const deadline = Date.now() + STUCK_AFTER_MS;
  async function evict({ metadata: { namespace, name, uid } }) {
    const body = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions: { preconditions: { uid } },
    };
    for (; Date.now() < deadline; await sleep(1000 + random() * 4000)) {
      const status = await kube.create({ ...PODS, namespace, name, subresource: 'eviction' }, body).then(
        () => 201,
        (error) => error.status,
      );
      if (status === 201) result.evictions++;
      if (status === 201 || !pods().some((pod) => pod.metadata.uid === uid)) return true;
    }
    return false;
  }
  const gone = await Promise.all(
    pods()
      .filter((pod) => pod.spec.nodeName === node)
      .map(evict),
  );
  if (gone.includes(false)) result.stuck++;
  await cordon(false);
}

async function killAtRandom(cluster, random, result, signal) {
  while (await sleep(5000 + random() * 20_000, true, { signal }).catch(() => false)) {
    const victim = random() < 0.5 ? cluster.service : cluster.metacontroller;
    await victim.stop('SIGKILL');
    result.kills++;
    await sleep(random() * 3000);
    await victim.start();
  }
}
