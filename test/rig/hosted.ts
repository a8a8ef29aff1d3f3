// Ties the rig's own processes to pods, so that a drain stops them and a replacement starts them again.
import { PODS } from '../../hooks/kube/resources.js';
import { WHEN_TOLD } from './kubelet.js';

/**
 * `launch()` is called for each pod of the namespace that gets a node. The pod is Ready when that resolves, with
 * something that has `stop(signal)`. A deleted pod goes once its process has stopped.
 */
export async function host(cluster, namespace, launch) {
  const { kube, kubelet } = cluster;
  const launched = new Map();
  const stopping = new Set();
  kubelet.setTiming(namespace, { startSeconds: WHEN_TOLD, stopSeconds: WHEN_TOLD });

  async function start(pod) {
    const process = await launch();
    const address = { ...PODS, namespace, name: pod.metadata.name, subresource: 'status' };
    await kube.patch(address, { status: { phase: 'Running' } });
    await kubelet.setReady(pod, true);
    return process;
  }

  async function stop({ metadata: { name, uid } }) {
    stopping.add(uid);
    await (await launched.get(uid)).stop('SIGTERM');
    await kube.delete({ ...PODS, namespace, name }, { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  await cluster.watch({ ...PODS, namespace }, (pod) => {
    if (!pod?.spec.nodeName) return;
    const { uid, deletionTimestamp } = pod.metadata;
    if (!launched.has(uid)) launched.set(uid, start(pod));
    if (deletionTimestamp && !stopping.has(uid)) stop(pod);
  });
}
