// A rolling upgrade: add a node, drain an old one, delete it, and so on. Each node holds ten one-replica Deployments.
// Half have a closed budget, and half a floor.
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { isLive, isReady } from '../../hooks/kube/pods.js';
import { NODES, PODS } from '../../hooks/kube/resources.js';
import { until } from '../rig/cluster.js';
import * as objects from '../support/objects.js';
import { requestsOf, TUNED, untilSettled } from './contenders.js';
import { addWorkload } from './drains.js';
import { mebibytes } from './figures.js';

const PER_NODE = 10;

export async function measureUpgrade(cluster, nodeCount) {
  const addNode = (name) => cluster.addNode(name, {}, { pods: String(PER_NODE) });
  const size = nodeCount * PER_NODE;
  for (let node = 0; node < nodeCount; node++) {
    await addNode(`old-${node}`);
    await cluster.addNamespace(`team-${node}`);
  }
  for (let index = 0; index < size; index++) {
    const manifest = objects.workload('Deployment', `team-${Math.floor(index / PER_NODE)}`, `app-${index}`);
    if (index % 2) await addWorkload(TUNED, cluster, manifest);
    else
      await cluster.apply({
        ...manifest,
        metadata: { ...manifest.metadata, annotations: { [ANNOTATIONS.minAvailable]: '1' } },
      });
  }

  let down = 0;
  let watcher;
  const ready = () => [...watcher.objects.values()].filter(isReady);
  watcher = await cluster.watch(PODS, (current, previous) => {
    const hasLeft = previous && isReady(previous) && !(current && isLive(current));
    if (hasLeft && !ready().some(({ metadata }) => metadata.labels.app === previous.metadata.labels.app)) down++;
  });
  await until('the workloads', () => ready().length === size, 900);
  await untilSettled(TUNED, cluster, size);

  const start = Date.now();
  for (let node = 0; node < nodeCount; node++) {
    await addNode(`new-${node}`);
    const { code, stderr } = await cluster.kubectl('drain', `old-${node}`, '--timeout=400s');
    if (code !== 0) throw new Error(`the drain of old-${node} did not finish: ${stderr.slice(-300)}`);
    await cluster.kube.delete({ ...NODES, name: `old-${node}` });
  }
  const seconds = (Date.now() - start) / 1000;
  await untilSettled(TUNED, cluster, size);
  return {
    seconds,
    down,
    requests: requestsOf(TUNED, cluster, start).length,
    peak: mebibytes(cluster.service.process.pid, 'VmHWM'),
  };
}
