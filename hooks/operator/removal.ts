// What the operator does when its pod is told to stop. The cause may be an eviction, an upgrade or a removal.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../../schemas/kubernetes.js';
import { hasStatus, type Kube } from '../kube/client.js';
import { hasEnded, isReady } from '../kube/pods.js';
import { NAMESPACES } from '../kube/resources.js';
import { CLEANUP_ROLE, CONTROLLER, OPERATOR } from '../installation/names.js';
import { removeTraces } from '../installation/wind-down.js';
import { report } from '../cli/terminal.js';
import { podsOf } from './service.js';

// The pod's grace period is 60 seconds. A longer one would slow the deletion of the namespace.
const DECIDE_MS = 40_000;
const STEP_MS = 15_000;

export async function cleanUpIfRemoved(kube: Kube, namespace: string): Promise<void> {
  const isRemoved = async () =>
    !(await kube.get(CONTROLLER)) ||
    !!(await kube.get<KubeObject>({ ...NAMESPACES, name: namespace }))?.metadata.deletionTimestamp;
  const isReplaced = async () => (await podsOf(kube, namespace, OPERATOR)).some(isReady);

  // A removal may delete this pod before the controller. It may also begin while a drain is moving this pod.
  await retryUntil(DECIDE_MS, async () => (await isRemoved()) || isReplaced());
  if (!(await isRemoved())) return;

  report('the installation is being removed: restoring workloads');
  await retryUntil(STEP_MS, async () => {
    await removeTraces(kube);
    return true;
  });
  // The service may still raise a workload until its last pod has stopped, so we look once more after that.
  await retryUntil(STEP_MS, async () => (await podsOf(kube, namespace, 'understudy')).every(hasEnded));
  const isInstalledAgain = !(await isRemoved());
  if (isInstalledAgain) return;
  await removeTraces(kube);
  await kube.delete(CLEANUP_ROLE);
  report('every workload is restored');
}

/** Gives up after `limitMs`. An error is reported, and counts as "not yet". */
async function retryUntil(limitMs: number, isDone: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + limitMs;
  let lastError = '';
  while (Date.now() < deadline) {
    try {
      if (await isDone()) return;
    } catch (error) {
      // `understudy uninstall` cleans up by itself, and then deletes our account.
      if (hasStatus(error, 401, 403)) throw error;
      const { message } = error as Error;
      if (message !== lastError) report(message);
      lastError = message;
    }
    await sleep(500);
  }
}
