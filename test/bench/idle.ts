// What it costs to be installed beside workloads that nobody evicts.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { until } from '../rig/cluster.js';
import * as objects from '../support/objects.js';
import { requestsOf, TUNED, untilSettled } from './contenders.js';

/** The default is the longest period at which one of our controllers syncs every object. A shorter run misses those syncs. */
export const MINUTES = Number(process.env.IDLE_MINUTES ?? 60);
if (!(MINUTES > 0)) throw new Error(`IDLE_MINUTES must be a number above 0, not "${process.env.IDLE_MINUTES}"`);

const sum = (byRoute) => Object.values(byRoute).reduce((total, count) => total + count, 0);

async function hookCalls({ service }) {
  const counts = (await service.metrics()).matchAll(
    /^understudy_hook_duration_seconds_count.*route="(.*?)".* (\d+)$/gm,
  );
  return Object.fromEntries([...counts].map(([, route, count]) => [route, Number(count)]));
}

/** Each has a budget that has not opted in, and no pod. */
async function addUncovered(cluster, count) {
  for (let index = 0; index < count; index++) {
    const [namespace, name] = [`team-${Math.floor(index / 10)}`, `app-${index}`];
    if (index % 10 === 0) await cluster.addNamespace(namespace);
    await cluster.apply(
      objects.workload('Deployment', namespace, name, { replicas: 0 }),
      objects.budget(namespace, name),
    );
  }
  for (let before = -Infinity, calls = 0; calls - before > 10; await sleep(5000))
    [before, calls] = [calls, sum(await hookCalls(cluster))];
}

/** Each has one pod, and its namespace's floor. */
async function addFloored(cluster, count) {
  await cluster.addNode('node');
  for (let index = 0; index < count; index++) {
    const namespace = `team-${Math.floor(index / 10)}`;
    if (index % 10 === 0) await cluster.addNamespace(namespace, { annotations: { [ANNOTATIONS.minAvailable]: '1' } });
    await cluster.apply(objects.workload('Deployment', namespace, `app-${index}`));
  }
  await until('the pods', () => cluster.kubelet.started.length >= count, 600);
  await untilSettled(TUNED, cluster, count);
  // The last syncs change nothing, so they make no request.
  await sleep(15_000);
}

/** Calls and requests for each minute. */
export async function measureIdle(cluster, count, { hasFloor = false } = {}) {
  await (hasFloor ? addFloored : addUncovered)(cluster, count);
  const [before, start] = [await hookCalls(cluster), Date.now()];
  await sleep(MINUTES * 60_000);
  const byRoute = Object.fromEntries(
    Object.entries(await hookCalls(cluster))
      .map(([route, calls]) => [route, (calls - (before[route] ?? 0)) / MINUTES])
      .filter(([, calls]) => calls > 0),
  );
  return { requests: requestsOf(TUNED, cluster, start).length / MINUTES, calls: sum(byRoute), byRoute };
}
