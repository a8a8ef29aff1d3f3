// What happened to the pods and quotas of each namespace, for a test that has to explain a failure.
import { controllerOf, isLive, isReady } from '../../hooks/kube/pods.js';
import { PODS } from '../../hooks/kube/resources.js';
import { QUOTAS } from '../../schemas/limits.js';

const EVENTS = { apiVersion: 'v1', resource: 'events' };

function stateOf(pod) {
  const phase = isLive(pod) ? (isReady(pod) ? 'Ready' : 'not Ready') : 'stopping';
  return `${phase} on ${pod.spec.nodeName ?? 'no node'}, of ${controllerOf(pod)?.kind ?? 'no controller'}`;
}

/** Gives a function that lists the changes and Warning Events of one namespace, oldest first. */
export async function recordHistory(cluster) {
  const entries = [];
  const follow = (address, describe) =>
    cluster.watch(address, (current, before) => {
      const [text, previous] = [current, before].map((object) => (object ? describe(object) : 'gone'));
      const { kind, metadata, involvedObject = { kind, ...metadata } } = current ?? before;
      if (!text || text === previous) return;
      const line = `${new Date().toISOString().slice(14, 23)} ${involvedObject.kind}/${involvedObject.name}: ${text}`;
      entries.push({ namespace: metadata.namespace, line });
    });
  await follow(PODS, stateOf);
  await follow(QUOTAS, ({ status }) => `${status.used?.pods} of ${status.hard?.pods} pods used`);
  await follow(
    EVENTS,
    ({ type, reason, count = 1, message }) => type === 'Warning' && `${reason} ×${count}: ${message}`,
  );
  return (namespace) => entries.filter((entry) => entry.namespace === namespace).map(({ line }) => line);
}
