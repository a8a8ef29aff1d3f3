// The real Karpenter, with its KWOK provider, consolidates and then replaces nodes of one-replica Deployments that have a
// floor.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS } from '../../../hooks/eviction/options.js';
import { isLive, isReady } from '../../../hooks/kube/pods.js';
import { DEPLOYMENTS, NODES, PODS } from '../../../hooks/kube/resources.js';
import { fromYaml } from '../../../hooks/kube/yaml.js';
import { startCluster, until } from '../../rig/cluster.js';
import { freePort, start } from '../../rig/processes.js';
import * as objects from '../../support/objects.js';

const { KARPENTER_BIN, KARPENTER_SOURCE, STARTS = '12,25,40', FITS = 'exact,spare' } = process.env;
const QUIET_MS = 5 * 60_000;
const GIVE_UP_MS = 10 * 60_000;
const namespace = 'shop';
const POOL = { apiVersion: 'karpenter.sh/v1', resource: 'nodepools', name: 'default' };
/** A node holds four pods. These many stay on each of the two. */
const KEPT = { exact: [2, 2], spare: [2, 1] };

/** Its CRDs come from its source: KARPENTER_SOURCE, or a folder above the program. */
function readCrds(folder = resolve(KARPENTER_SOURCE ?? KARPENTER_BIN)) {
  if (existsSync(join(folder, 'kwok/apis/crds'))) {
    const paths = ['pkg/apis/crds', 'kwok/apis/crds'].flatMap((part) =>
      readdirSync(join(folder, part)).map((name) => join(folder, part, name)),
    );
    return paths.flatMap((path) => fromYaml(readFileSync(path, 'utf8')));
  }
  if (folder === dirname(folder)) throw new Error("set KARPENTER_SOURCE to Karpenter's source, which has its CRDs");
  return readCrds(dirname(folder));
}

async function startKarpenter(cluster) {
  const flags = [
    '--disable-leader-election',
    `--metrics-port=${await freePort()}`,
    `--health-probe-port=${await freePort()}`,
  ];
  const env = { KUBECONFIG: cluster.plane.kubeconfig('peer'), SYSTEM_NAMESPACE: 'kube-system' };
  cluster.parts.push(start(join(cluster.directory, 'karpenter.log'), KARPENTER_BIN, flags, env));

  const metadata = { name: 'default' };
  await cluster.kube.create(
    { apiVersion: 'karpenter.kwok.sh/v1alpha1', resource: 'kwoknodeclasses' },
    { apiVersion: 'karpenter.kwok.sh/v1alpha1', kind: 'KWOKNodeClass', metadata },
  );
  const requirements = Object.entries({
    'node.kubernetes.io/instance-type': 'c-4x-amd64-linux',
    'karpenter.sh/capacity-type': 'on-demand',
  }).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  const template = {
    spec: { requirements, nodeClassRef: { group: 'karpenter.kwok.sh', kind: 'KWOKNodeClass', name: 'default' } },
  };
  await cluster.apply({
    apiVersion: POOL.apiVersion,
    kind: 'NodePool',
    metadata,
    spec: { template, disruption: { consolidateAfter: 'Never' } },
  });
}

async function measure(cluster, startSeconds, fit) {
  const { kube, kubelet } = cluster;
  await startKarpenter(cluster);
  await cluster.addNamespace(namespace, { annotations: { [ANNOTATIONS.minAvailable]: '1' } });
  const containers = [{ name: 'app', image: 'app:1', resources: { requests: { cpu: '900m' } } }];
  for (let index = 0; index < 8; index++)
    await cluster.apply(objects.workload('Deployment', namespace, `app-${index}`, { pod: { containers } }));

  let tally = {};
  let watcher;
  const pods = () => [...(watcher?.objects.values() ?? [])].filter(isLive);
  const nodes = await cluster.watch(NODES, (current, previous) => {
    if (!current || !previous) tally.lastMove = Date.now();
    if (!previous) tally.launched++;
  });
  watcher = await cluster.watch({ ...PODS, namespace }, (current, previous) => {
    if (!current || !previous) tally.lastMove = Date.now();
    if (!previous || !isReady(previous) || (current && isReady(current))) return;
    tally.moved++;
    if (!pods().some((pod) => isReady(pod) && pod.metadata.labels.app === previous.metadata.labels.app)) tally.down++;
  });
  await until('two full nodes', () => pods().filter(isReady).length === 8 && nodes.objects.size === 2, 300);
  for (const [index, node] of [...nodes.objects.keys()].entries()) {
    for (const { metadata } of pods()
      .filter(({ spec }) => spec.nodeName === node)
      .slice(KEPT[fit][index]))
      await kube.delete({ ...DEPLOYMENTS, namespace, name: metadata.labels.app });
  }
  await until('the rest', () => pods().length === KEPT[fit][0] + KEPT[fit][1]);
  kubelet.setTiming(namespace, { startSeconds });

  async function phase(change) {
    const [begin, startsBefore] = [Date.now(), kubelet.started.length];
    tally = { launched: 0, moved: 0, down: 0, lastMove: begin };
    await kube.patch(POOL, { spec: change });
    while (Date.now() < tally.lastMove + QUIET_MS && tally.lastMove < begin + GIVE_UP_MS) await sleep(1000);
    const settled =
      tally.lastMove < begin + GIVE_UP_MS
        ? `quiet after ${Math.round((tally.lastMove - begin) / 1000)} s`
        : 'NEVER QUIET';
    const starts = kubelet.started.length - startsBefore;
    return `${tally.moved} moved, ${starts} started, ${tally.down} down, ${tally.launched} launched, ${nodes.objects.size} left, ${settled}`;
  }
  return {
    [`Karpenter consolidation, ${startSeconds} s starts, ${fit} fit`]: await phase({
      disruption: { consolidateAfter: '0s' },
    }),
    [`Karpenter drift, ${startSeconds} s starts, ${fit} fit`]: await phase({
      template: { metadata: { labels: { release: 'next' } } },
    }),
  };
}

// The runs mostly wait, so they run side by side, each in a cluster of its own.
const runs = [];
for (const startSeconds of STARTS.split(',').map(Number)) {
  for (const fit of FITS.split(',')) {
    const cluster = await startCluster({ crds: readCrds(), quiet: true });
    runs.push(measure(cluster, startSeconds, fit).finally(cluster.stop));
  }
}
console.log(JSON.stringify(Object.assign({}, ...(await Promise.all(runs)))));
