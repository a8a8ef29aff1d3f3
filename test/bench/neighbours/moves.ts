// What the runs with real neighbours share: a cluster, and a count of what a neighbour does to one namespace.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS } from '../../../hooks/eviction/model/options.js';
import { isLive, isReady } from '../../../hooks/kube/pods.js';
import { NODES, PODS } from '../../../hooks/kube/resources.js';
import { startCluster } from '../../rig/cluster.js';
import { isStandIn } from '../../support/objects.js';
import { setScene } from '../../support/scene.js';

export const MINUTE_MS = 60_000;

export const startTimes = (usual) => (process.env.STARTS ?? usual).split(',').map(Number);

export const requesting = (requests) => ({ containers: [{ name: 'app', image: 'app:1', resources: { requests } }] });

/**
 * A scene of one full node, whose workloads have a floor of 1 unless `annotations` set another. Its pods are started again
 * at their real speed, since Understudy takes its estimate of a start from the displaced pod.
 */
export async function withFloor(cluster, namespace, startSeconds, { annotations, ...options }) {
  const scene = await setScene(cluster, namespace, {
    budget: null,
    scaler: null,
    spares: 0,
    timing: { startSeconds },
    annotations: { [ANNOTATIONS.minAvailable]: '1', ...annotations },
    ...options,
  });
  const size = scene.pods().length;
  await scene.kubectl('delete', 'pods', '--all');
  await scene.until('the new pods', () => scene.starts() === size, startSeconds + 60);
  await scene.untilWhole();
  return scene;
}

/**
 * Gives a function that makes a change, waits until the namespace is quiet, and counts what happened. Quiet means that for
 * `quietMs` no pod or node has come or gone, no stand-in has run, and the neighbour has tried no eviction. It gives up
 * after `giveUpMs`. `down` counts the times that a workload had fewer Ready pods than before the change.
 */
export async function watchMoves(
  cluster,
  namespace,
  { isOurNode, quietMs = 5 * MINUTE_MS, giveUpMs = 10 * MINUTE_MS },
) {
  let tally = {};
  let originals = [];
  let watcher;
  const pods = () => [...(watcher?.objects.values() ?? [])].filter(isLive);
  const nodeWatcher = await cluster.watch(NODES, (current, previous) => {
    if ((current && previous) || !isOurNode(current ?? previous)) return;
    tally.lastMove = Date.now();
    if (current) tally.launched++;
  });
  const nodes = () => [...nodeWatcher.objects.values()].filter(isOurNode);
  watcher = await cluster.watch({ ...PODS, namespace }, (current, previous) => {
    if (!current || !previous) tally.lastMove = Date.now();
    if (!previous || !isReady(previous) || (current && isReady(current))) return;
    if (originals.some(({ metadata }) => metadata.uid === previous.metadata.uid)) tally.moved++;
    const isSibling = ({ metadata }) => metadata.labels.app === previous.metadata.labels.app;
    if (pods().filter(isReady).filter(isSibling).length < originals.filter(isSibling).length) tally.down++;
  });
  const starts = () => cluster.kubelet.started.filter(({ metadata }) => metadata.namespace === namespace).length;
  const lastEviction = () =>
    cluster.requests('peer').findLast((one) => one.subresource === 'eviction' && one.namespace === namespace)?.at ?? 0;

  async function after(change) {
    const [begin, startsBefore] = [Date.now(), starts()];
    originals = pods();
    tally = { launched: 0, moved: 0, down: 0, lastMove: begin };
    await change();
    let last = begin;
    while (Date.now() < last + quietMs && last < begin + giveUpMs) {
      await sleep(10_000);
      last = pods().some(isStandIn) ? Date.now() : Math.max(tally.lastMove, lastEviction());
    }
    const end = last < begin + giveUpMs ? `quiet after ${Math.round((last - begin) / 1000)} s` : 'NEVER QUIET';
    return {
      pods: `${tally.moved} moved, ${starts() - startsBefore} started, ${tally.down} down`,
      nodes: `${tally.launched} launched, ${nodes().length} left`,
      end,
    };
  }
  return { pods, nodes, after };
}

export const isInPool = (pool) => (node) => node.metadata.labels?.pool === pool;

/**
 * Each run is the options of a cluster, and a function that gives its figures by title. The runs mostly wait, so they go
 * side by side. parts.ts reads what this prints.
 */
export async function printRuns(runs) {
  const results = [];
  for (const [options, measure] of runs) {
    const cluster = await startCluster({ ...options, quiet: true });
    results.push(measure(cluster).finally(cluster.stop));
  }
  console.log(JSON.stringify(Object.assign({}, ...(await Promise.all(results)))));
}
