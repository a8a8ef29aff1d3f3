// A rolling upgrade of a cluster with every sort of workload, a Service for each, and no budgets.
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { NODES } from '../../hooks/kube/resources.js';
import { until } from '../rig/cluster.js';
import { service, watchEndpoints } from '../support/endpoints.js';
import * as objects from '../support/objects.js';
import { TUNED, untilSettled } from './contenders.js';

const NODE_COUNT = 6;
const COPIES = 3;
/** A drain ends long before a replacement is Ready. */
const TIMING = { startSeconds: 10, stopSeconds: 1 };

const SORTS = {
  single: {},
  pair: { replicas: 2 },
  'no-surge': { replicas: 2, strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } },
  recreate: { replicas: 2, strategy: { type: 'Recreate' } },
  'full-quota': { replicas: 2, hasFullQuota: true },
  'stateful-pair': { kind: 'StatefulSet', replicas: 2 },
  'stateful-three': { kind: 'StatefulSet', replicas: 3 },
  'stateful-single': { kind: 'StatefulSet' },
};

/** Gives the replicas of each workload, by name. Each has a namespace of that name. */
async function deploy(cluster, floor) {
  const replicasOf = new Map();
  for (let copy = 0; copy < COPIES; copy++) {
    for (const [sort, { kind = 'Deployment', replicas = 1, hasFullQuota, ...spec }] of Object.entries(SORTS)) {
      const name = await cluster.addNamespace(`${sort}-${copy}`, {
        annotations: { [ANNOTATIONS.minAvailable]: floor },
      });
      const metadata = { namespace: name, name };
      const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: String(replicas) } } };
      await cluster.apply(
        ...(hasFullQuota ? [quota] : []),
        objects.workload(kind, name, name, { replicas, ...spec }),
        service(name, name),
      );
      replicasOf.set(name, replicas);
    }
  }
  return replicasOf;
}

/** Gives the time, and the Services that lost their last endpoint: those with several replicas, and those with one. */
export async function measureMixedUpgrade(cluster, { atOnce, floor }) {
  const numbers = Array.from({ length: NODE_COUNT }, (_, number) => number);
  for (const number of numbers) await cluster.addNode(`old-${number}`);
  const replicasOf = await deploy(cluster, String(floor));

  const [endpoints, down] = [new Map(), new Set()];
  await watchEndpoints(cluster, undefined, (name, ready) => {
    if (endpoints.get(name) > 0 && ready === 0) down.add(name);
    endpoints.set(name, ready);
  });
  const untilWhole = () =>
    until('the endpoints', () => [...replicasOf].every(([name, replicas]) => endpoints.get(name) === replicas), 300);
  await untilWhole();
  await untilSettled(TUNED, cluster, floor ? replicasOf.size : 0);
  for (const namespace of replicasOf.keys()) cluster.kubelet.setTiming(namespace, TIMING);

  async function replace(number) {
    await cluster.addNode(`new-${number}`);
    const { code, stderr } = await cluster.kubectl('drain', `old-${number}`, '--timeout=400s');
    if (code !== 0) throw new Error(`the drain of old-${number} did not finish: ${stderr.slice(-300)}`);
    await cluster.kube.delete({ ...NODES, name: `old-${number}` });
  }
  const start = Date.now();
  while (numbers.length > 0) await Promise.all(numbers.splice(0, atOnce).map(replace));
  const seconds = (Date.now() - start) / 1000;
  await untilWhole();

  function tally(test) {
    const names = [...replicasOf.keys()].filter((name) => test(replicasOf.get(name)));
    return { total: names.length, down: names.filter((name) => down.has(name)) };
  }
  return { seconds, replicated: tally((replicas) => replicas > 1), single: tally((replicas) => replicas === 1) };
}
