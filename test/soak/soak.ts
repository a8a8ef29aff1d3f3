// Rolling drains, back to back, with lagging caches, scale changes and disturbances. A pod watch of its own judges the result.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../hooks/kube/connect.js';
import { NODES } from '../../hooks/kube/resources.js';
import { startCluster, until } from '../rig/cluster.js';
import { LESS_COLLECTING } from '../rig/processes.js';
import { tryEviction } from '../support/drainer.js';
import { isStandIn } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { disturbances } from './disturbances.js';
import { COOLDOWN_SECONDS, deploy, patiently, rescale } from './fleet.js';
import { newHistory } from './history.js';
import { isInOutage, judge } from './judge.js';

const NODE_NAMES = ['node-1', 'node-2', 'node-3'];
const STUCK_AFTER_MS = 240_000;

export async function soak({
  mode,
  applyStrategy,
  evictions,
  workloads,
  seed,
  startSeconds = [2, 6, 14],
  log = (_line) => {},
}) {
  const [lag, chaos, pace, scaling] = [0, 1, 2, 3].map((offset) => seeded(seed + offset));
  const cluster = await startCluster({
    lagMs: () => lag() * 2000,
    metacontroller: { applyStrategy, env: LESS_COLLECTING },
    replicas: [{}, {}],
    env: { SHUTDOWN_DELAY_SECONDS: '5' },
    quiet: true,
  });
  const progress = { evictions: 0, drains: 0, rescales: 0, stuck: 0 };
  const history = newHistory();
  const ending = new AbortController();
  try {
    for (const node of NODE_NAMES) await cluster.addNode(node);
    const fleet = await deploy(cluster, mode, workloads, startSeconds);
    const found = await judge(cluster, fleet, history, log);
    // The audit log has this user's requests, and says which of them missed the webhook.
    const { kube } = await connect({ kubeconfig: cluster.plane.kubeconfig('peer'), timeoutMs: 60_000 });
    const trouble = disturbances(cluster, chaos, history);

    async function drainAll() {
      while (progress.evictions < evictions && progress.stuck === 0) {
        const node = NODE_NAMES[progress.drains++ % NODE_NAMES.length];
        await drain(node, { kube, fleet, random: pace, progress, history, log });
        log(JSON.stringify({ ...progress, ...trouble.counts }));
      }
      ending.abort();
    }
    await Promise.all([
      drainAll(),
      atRandom(chaos, ending.signal, trouble.next),
      atRandom(scaling, ending.signal, async () => {
        await rescale(cluster, fleet[Math.floor(scaling() * fleet.length)], history);
        progress.rescales++;
      }),
    ]);

    const leftoverOf = ({ pods, declared }) =>
      Math.max(Math.abs(pods.size - declared), [...pods.values()].filter(isStandIn).length);
    const leftover = () => fleet.reduce((sum, workload) => sum + leftoverOf(workload), 0);
    await until('the surges to end', () => leftover() === 0, COOLDOWN_SECONDS + 120).catch(() => {});
    for (const { name } of fleet.filter(leftoverOf)) log(`leftover: ${name}`);

    const unguarded = cluster.requests('peer').filter(({ hasFailedOpen, code }) => hasFailedOpen && code !== 429);
    const excused = found.dips.filter((dip) => isInOutage(dip, unguarded, trouble.outages));
    const counted = found.dips.filter((dip) => !excused.includes(dip));
    for (const dip of counted) log([`this dip counts: ${dip.text}`, ...history.around(dip, cluster)].join('\n'));
    return {
      ...progress,
      ...trouble.counts,
      dips: counted.length,
      leftover: leftover(),
      pastCap: found.pastCap,
      unguarded: unguarded.length,
      belowFloor: excused.filter(({ isBelowBudget }) => !isBelowBudget).length,
      belowBudget: excused.filter(({ isBelowBudget }) => isBelowBudget).length,
    };
  } finally {
    ending.abort();
    await cluster.stop();
  }
}

/** As kubectl does it, but with retries 1 to 5 s apart, and with no pause before the next node. */
async function drain(node, { kube, fleet, random, progress, history, log }) {
  async function cordon(unschedulable) {
    await patiently('a cordon', () => kube.patch({ ...NODES, name: node }, { spec: { unschedulable } }));
    history.note(undefined, `${node} is ${unschedulable ? 'cordoned' : 'uncordoned'}`);
  }
  await cordon(true);
  const deadline = Date.now() + STUCK_AFTER_MS;

  async function remove(workload, pod) {
    const { name, uid } = pod.metadata;
    let answer;
    for (; Date.now() < deadline; await sleep(1000 + random() * 4000)) {
      if (!workload.pods.has(uid)) return true;
      if (workload.isShrinking) continue;
      const call = tryEviction(kube, pod);
      workload.evictions.add(call);
      answer = await call;
      workload.evictions.delete(call);
      history.note(workload, `the eviction of ${name} gets ${answer.status} ${answer.message}`);
      if (answer.status !== 201) continue;
      progress.evictions++;
      return true;
    }
    log(`stuck: ${name}: ${answer?.message}`);
    return false;
  }
  const onNode = ({ pods }) => [...pods.values()].filter((pod) => pod.spec.nodeName === node);
  const gone = await Promise.all(fleet.flatMap((workload) => onNode(workload).map((pod) => remove(workload, pod))));
  if (gone.includes(false)) progress.stuck++;
  await cordon(false);
}

async function atRandom(random, signal, act) {
  while (await sleep(5000 + random() * 20_000, true, { signal }).catch(() => false)) await act();
}
