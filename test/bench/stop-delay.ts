// What the stop delay's webhook adds to the creation of a pod. A pod that has a preStop of its own does not reach it.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { pathOf } from '../../hooks/kube/client.js';
import { PODS } from '../../hooks/kube/resources.js';
import { setScene } from '../support/scene.js';
import { median, repeat } from './figures.js';

export async function measureStopDelay(cluster) {
  const annotations = { [ANNOTATIONS.minAvailable]: 'auto' };
  const scene = await setScene(cluster, 'delayed', { budget: null, scaler: null, annotations });
  await scene.watchService();
  const [{ metadata }] = scene.pods();
  const path = pathOf({ ...PODS, namespace: 'delayed' }, { dryRun: 'All' });

  async function create(lifecycle) {
    const body = {
      metadata: { generateName: 'web-', labels: metadata.labels, ownerReferences: metadata.ownerReferences },
      spec: { containers: [{ name: 'app', image: 'app:1', lifecycle }] },
    };
    const start = performance.now();
    const { spec } = await cluster.kube.call({ method: 'POST', path, body });
    if (spec.containers[0].lifecycle?.preStop.sleep.seconds !== (lifecycle ? 1 : 5)) throw new Error('the wrong delay');
    return performance.now() - start;
  }

  async function round(count, pauseMs) {
    // Each waits as long as the other, since a machine that has been idle is slower.
    const later = (lifecycle) => sleep(pauseMs / 2).then(() => create(lifecycle));
    const pairs = await repeat(async () => [await later({ preStop: { sleep: { seconds: 1 } } }), await later()], count);
    return median(pairs.map(([, ours]) => ours)) - median(pairs.map(([without]) => without));
  }
  return {
    'pods 20 ms apart': await repeat(() => round(200, 20)),
    'pods 6 s apart, so that no read is recent': await repeat(() => round(9, 6000)),
  };
}
