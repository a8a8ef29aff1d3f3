// The real descheduler moves pods that have a floor from a full node to an empty one. Each row has two nodes and a
// descheduler of its own.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ANNOTATIONS } from '../../../hooks/eviction/model/options.js';
import { NODES } from '../../../hooks/kube/resources.js';
import { start } from '../../rig/processes.js';
import { isInPool, MINUTE_MS, printRuns, requesting, startTimes, watchMoves, withFloor } from './moves.js';

/** That of its chart's CronJob. */
const INTERVAL_MINUTES = 2;
const QUARTER = { pod: requesting({ cpu: '1' }) };
const notRetired = { nodeSelectorTerms: [{ matchExpressions: [{ key: 'retired', operator: 'DoesNotExist' }] }] };

/** Each is a scene in which that strategy has work to do, once the first node is labelled `retired`. */
const STRATEGIES = {
  RemovePodsViolatingNodeAffinity: {
    point: 'deschedule',
    args: { nodeAffinityType: ['requiredDuringSchedulingIgnoredDuringExecution'] },
    scene: {
      workload: { pod: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: notRetired } } } },
    },
  },
  RemoveDuplicates: {
    point: 'balance',
    args: {},
    scene: { workload: { replicas: 2 }, annotations: { [ANNOTATIONS.minAvailable]: '100%' } },
  },
  LowNodeUtilization: {
    point: 'balance',
    args: { thresholds: { cpu: 20 }, targetThresholds: { cpu: 70 } },
    scene: { capacity: { cpu: '4' }, workload: QUARTER, others: { api: QUARTER, auth: QUARTER, cart: QUARTER } },
  },
};

async function startDescheduler(cluster, pool, name) {
  const { point, args } = STRATEGIES[name];
  const policy = {
    apiVersion: 'descheduler/v1alpha2',
    kind: 'DeschedulerPolicy',
    nodeSelector: `pool=${pool}`,
    profiles: [{ name: 'only', pluginConfig: [{ name, args }], plugins: { [point]: { enabled: [name] } } }],
  };
  const policyFile = join(cluster.directory, `${pool}.json`);
  writeFileSync(policyFile, JSON.stringify(policy));
  const descheduler = start(join(cluster.directory, `descheduler-${pool}.log`), process.env.DESCHEDULER_BIN, [
    `--client-connection-kubeconfig=${cluster.plane.kubeconfig('peer')}`,
    `--policy-config-file=${policyFile}`,
    `--descheduling-interval=${INTERVAL_MINUTES}m`,
    '--secure-port=0',
  ]);
  cluster.parts.push(descheduler);
  const isItsEviction = ({ subresource, namespace }) => subresource === 'eviction' && namespace === pool;
  await descheduler.until('its first eviction', () => cluster.requests('peer').some(isItsEviction));
}

async function move(cluster, namespace, name, startSeconds) {
  const scene = await withFloor(cluster, namespace, startSeconds, STRATEGIES[name].scene);
  await scene.addNode();
  await cluster.kube.patch({ ...NODES, name: scene.node }, { metadata: { labels: { retired: 'true' } } });
  const watching = { isOurNode: isInPool(namespace), giveUpMs: 15 * MINUTE_MS };
  const { pods, nodes, after } = await watchMoves(cluster, namespace, watching);
  const result = await after(() => startDescheduler(cluster, namespace, name));
  const spread = nodes().map(({ metadata }) => pods().filter(({ spec }) => spec.nodeName === metadata.name).length);
  return `${result.pods}, the nodes end with ${spread.join(' and ')}, ${result.end}`;
}

async function measure(cluster) {
  const rows = Object.keys(STRATEGIES).flatMap((name) => startTimes('25,90').map((seconds) => [name, seconds]));
  const figures = rows.map(async ([name, seconds], index) => [
    `Descheduler, ${name}, ${seconds} s starts`,
    await move(cluster, `pool-${index}`, name, seconds),
  ]);
  return Object.fromEntries(await Promise.all(figures));
}

await printRuns([[{}, measure]]);
