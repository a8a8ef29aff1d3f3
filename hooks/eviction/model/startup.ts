// How a pod's start is going.
import { DEFAULT_COOLDOWN_SECONDS, type Scaler } from '../../../schemas/eviction.js';
import type { Pod, Workload } from '../../../schemas/kubernetes.js';
import { createdAt, isReady, readinessChangedAt } from '../../kube/pods.js';
import { instantOf } from '../../kube/time.js';
import { START_PATIENCE_MS } from './durations.js';
import { cooldownMs } from './spec.js';

const WHILE_STARTING = ['ContainerCreating', 'PodInitializing'];

/** How long a healthy pod may take to start. A cooldown that was set below its default replaces the usual time. */
export const startPatienceMs = (scaler: Scaler) =>
  cooldownMs(scaler) < DEFAULT_COOLDOWN_SECONDS * 1000 ? cooldownMs(scaler) : START_PATIENCE_MS;

/** How long a Ready pod took to start. Undefined if its readiness has changed since, or is not known. */
export function startDurationMs(pod: Pod): number | undefined {
  const duration = readinessChangedAt(pod) - createdAt(pod);
  return isReady(pod) && duration >= 0 && duration <= START_PATIENCE_MS ? duration : undefined;
}

/** The kubelet's reason, such as CrashLoopBackOff, if a container of the pod is failing. */
export function failureOf({ status }: Pod): string | undefined {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
    .map(({ state }) => state?.waiting?.reason)
    .find((reason) => reason && !WHILE_STARTING.includes(reason));
}

/** It is not Ready, and it is not simply starting: it fails, it has had its time, or it was Ready before. */
export function isBroken(pod: Pod, patienceMs: number, now: number): boolean {
  if (isReady(pod)) return false;
  const startedAt = instantOf(pod.status?.startTime);
  const wasReady = startedAt > 0 && readinessChangedAt(pod) > startedAt + 1000;
  return wasReady || !!failureOf(pod) || now >= createdAt(pod) + patienceMs;
}

/** How long a pod like this one should take to become available. */
export const usualWaitMs = (pod: Pod, workload: Workload | undefined) =>
  (startDurationMs(pod) ?? 0) + (workload?.spec.minReadySeconds ?? 0) * 1000;
