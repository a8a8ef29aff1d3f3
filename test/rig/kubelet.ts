// A simulated kubelet for every Node. It runs nothing.
import { NODES, PODS } from '../../hooks/kube/resources.js';
import { timestamp } from '../../hooks/kube/time.js';
import { watch } from './watch.js';

const START_MS = 2000;
const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const CAPACITY = { cpu: '1000', memory: '1000Gi', pods: '2000', 'ephemeral-storage': '1000Gi' };

export async function startKubelet(kube, access) {
  const started = new Set();
  // The object may have changed or gone in the meantime. Its next event tries again.
  const attempt = (call) => call.catch(() => {});

  function onNode(node) {
    if (!node) return;
    const { name, resourceVersion } = node.metadata;
    if (!node.status?.allocatable) {
      const status = { capacity: CAPACITY, allocatable: CAPACITY, conditions: [{ type: 'Ready', status: 'True' }] };
      attempt(kube.patch({ ...NODES, name, subresource: 'status' }, { status }));
    }
    // The node lifecycle controller's job, and topology spread depends on it.
    const { taints = [], unschedulable = false } = node.spec;
    const others = taints.filter(({ key }) => key !== CORDON_TAINT.key);
    if (unschedulable === others.length < taints.length) return;
    const spec = { taints: unschedulable ? [...others, CORDON_TAINT] : others };
    attempt(kube.patch({ ...NODES, name }, { metadata: { resourceVersion }, spec }));
  }

  function onPod(pod) {
    if (!pod?.spec.nodeName) return;
    const { namespace, name, uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    const address = { ...PODS, namespace, name };
    if (deletionTimestamp) {
      if (deletionGracePeriodSeconds > 0)
        attempt(kube.delete(address, { gracePeriodSeconds: 0, preconditions: { uid } }));
    } else if (!started.has(uid)) {
      started.add(uid);
      const start = () =>
        kube.patch({ ...address, subresource: 'status' }, { metadata: { uid }, status: running(pod) }, 'strategic');
      setTimeout(() => attempt(start()), START_MS).unref();
    }
  }

  const watches = [await watch(access, NODES, onNode), await watch(access, PODS, onPod)];
  return { stop: () => watches.forEach((one) => one.stop()) };
}

function running(pod) {
  const isReady = !pod.spec.containers.some(({ image }) => image.includes('never-ready'));
  const lastTransitionTime = timestamp(Date.now());
  const conditions = ['ContainersReady', 'Ready'].map((type) => ({
    type,
    status: isReady ? 'True' : 'False',
    lastTransitionTime,
  }));
  return { phase: 'Running', startTime: lastTransitionTime, conditions };
}
