// The real cluster-autoscaler, with its kwok provider, removes an underused node of one-replica Deployments that have a
// floor. Each row has a node group of its own.
import { join } from 'node:path';
import { ANNOTATIONS } from '../../../hooks/eviction/model/options.js';
import { NODES } from '../../../hooks/kube/resources.js';
import { freePort, start } from '../../rig/processes.js';
import * as objects from '../../support/objects.js';
import { isInPool, MINUTE_MS, printRuns, requesting, startTimes, watchMoves, withFloor } from './moves.js';

/** A node holds six pods, and the busy one has four. These many are on the underused one. */
const UNDERUSED = { exact: 2, spare: 1 };
const CAPACITY = { cpu: '6' };
const POD = requesting({ cpu: '950m' });
/** It gives a drain up after this long, by default. */
const EVICTION_SECONDS = 120;

/** Its waits before a drain are shortened. Those in and after a drain are its defaults. */
const FLAGS = [
  '--cloud-provider=kwok',
  '--leader-elect=false',
  '--scale-down-unneeded-time=20s',
  '--scale-down-delay-after-add=20s',
  '--unremovable-node-recheck-timeout=20s',
  '--max-drain-parallelism=10',
];

async function startAutoscaler(cluster, flags) {
  for (const { metadata } of await cluster.kube.list(NODES)) {
    const annotations = {
      'kwok.x-k8s.io/node': 'fake',
      'cluster-autoscaler.kwok.nodegroup/name': metadata.labels.pool,
    };
    const spec = { providerID: `kwok:${metadata.name}` };
    await cluster.kube.patch({ ...NODES, name: metadata.name }, { metadata: { annotations }, spec });
  }
  const config = { readNodesFrom: 'cluster', nodegroups: { fromNodeLabelKey: 'pool' }, nodes: { skipTaint: true } };
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'kube-system', name: 'kwok-provider-config' },
    data: { config: JSON.stringify(config) },
  });
  const kubeconfig = cluster.plane.kubeconfig('peer');
  const address = `127.0.0.1:${await freePort()}`;
  const autoscaler = start(
    join(cluster.directory, 'cluster-autoscaler.log'),
    process.env.CLUSTER_AUTOSCALER_BIN,
    [...FLAGS, ...flags, `--kubeconfig=${kubeconfig}`, `--address=${address}`],
    { KUBECONFIG: kubeconfig, KWOK_PROVIDER_MODE: 'local', POD_NAMESPACE: 'kube-system' },
  );
  cluster.parts.push(autoscaler);
  const status = {
    apiVersion: 'v1',
    resource: 'configmaps',
    namespace: 'kube-system',
    name: 'cluster-autoscaler-status',
  };
  await autoscaler.until('its first run', async () =>
    /autoscalerStatus: Running/.test((await cluster.kube.get(status)).data.status),
  );
}

async function prepare(cluster, namespace, { startSeconds, fit, maxHoldSeconds }) {
  const busy = { pod: POD };
  const scene = await withFloor(cluster, namespace, startSeconds, {
    capacity: CAPACITY,
    workload: busy,
    others: { api: busy, auth: busy, cart: busy },
    annotations: { [ANNOTATIONS.maxHoldSeconds]: maxHoldSeconds?.toString() },
  });
  await scene.addNode();
  // The scheduler puts these on the empty node.
  for (let index = 0; index < UNDERUSED[fit]; index++) {
    const pod = { ...POD, nodeSelector: { pool: namespace } };
    const manifest = objects.workload('Deployment', namespace, `lone-${index}`, { pod });
    manifest.metadata.annotations = scene.manifest.metadata.annotations;
    await cluster.apply(manifest);
  }
  await scene.untilWhole(4 + UNDERUSED[fit], startSeconds + 60);
  return watchMoves(cluster, namespace, { isOurNode: isInPool(namespace), giveUpMs: 15 * MINUTE_MS });
}

const titleOf = ({ startSeconds, fit, maxHoldSeconds }, flags) =>
  [
    'cluster-autoscaler',
    `${startSeconds} s starts`,
    `${fit} fit`,
    maxHoldSeconds && `a limit of ${maxHoldSeconds} s`,
    ...flags,
  ]
    .filter(Boolean)
    .join(', ');

async function measure(cluster, rows, flags) {
  const watchers = await Promise.all(rows.map((row, index) => prepare(cluster, `group-${index}`, row)));
  const started = startAutoscaler(cluster, flags);
  const figures = watchers.map(async ({ after }, index) => {
    const { pods, nodes, end } = await after(() => started);
    return [titleOf(rows[index], flags), `${pods}, ${nodes}, ${end}`];
  });
  return Object.fromEntries(await Promise.all(figures));
}

const fits = (process.env.FITS ?? 'exact,spare').split(',');
const rows = startTimes('25,90,150').flatMap((startSeconds) => fits.map((fit) => ({ startSeconds, fit })));
const tooSlow = rows.filter(({ startSeconds }) => startSeconds > EVICTION_SECONDS);
const limited = tooSlow.map((row) => ({ ...row, maxHoldSeconds: 100 }));

await printRuns([
  [{}, (cluster) => measure(cluster, [...rows, ...limited], [])],
  ...(tooSlow.length > 0 ? [[{}, (cluster) => measure(cluster, tooSlow, ['--max-pod-eviction-time=6m'])]] : []),
]);
