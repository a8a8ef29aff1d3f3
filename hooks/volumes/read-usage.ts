// Reads usage for one sync, from either source, within bounds.
import pLimit from 'p-limit';
import type { Inspector } from '../../schemas/volumes.js';
import type { MountingPod } from '../../schemas/volumes-kubernetes.js';
import { keyOf } from '../kube/names.js';
import type { Recent } from '../kube/recent.js';
import type { Host } from '../server/feature.js';
import type { VolumeMetrics } from './metrics.js';
import { aboutPod } from './notes.js';
import { mountedClaims } from './opt-in.js';
import { readPrometheus } from './read-prometheus.js';
import { readSidecar } from './read-sidecar.js';
import type { Usage } from './usage.js';

const READS_AT_ONCE = 64;
/** A part of the whole, so that one tenant's hung sidecars leave room for the others. */
const READS_AT_ONCE_IN_A_NAMESPACE = 16;
/** No read starts later than this, so that the sync answers inside Metacontroller's 30 s. */
const START_WITHIN_MS = 15_000;

/** Any event of any pod syncs its inspector. For this long, whatever has not changed is not read again. */
export const REUSE_MS = 10_000;

export interface Tools extends Pick<Host, 'settings' | 'clock'> {
  metrics: VolumeMetrics;
}

export const versionOf = (objects: { metadata: { namespace: string; name: string; resourceVersion?: string } }[]) =>
  objects
    .map((object) => `${keyOf(object)}@${object.metadata.resourceVersion}`)
    .sort()
    .join();

/** Gives a function that reads one namespace. Without `recent`, every read is new. */
export function usageReader({ settings, clock, metrics }: Tools, inspector: Inspector, recent?: Recent<Usage>) {
  const source = inspector.spec?.usageSource ?? 'Sidecar';
  const overall = pLimit(READS_AT_ONCE);
  const deadline = clock() + START_WITHIN_MS;

  async function counted(read: () => Promise<Usage>): Promise<Usage> {
    const usage = await read();
    const failed = usage.notes.some(({ reason }) => reason === 'UsageUnavailable');
    if (failed || usage.samples.length > 0) metrics.read({ source, result: failed ? 'failed' : 'ok' });
    return usage;
  }

  const bounded = (pods: MountingPod[], read: () => Promise<Usage>) =>
    overall(async (): Promise<Usage> => {
      if (clock() > deadline) return { samples: [], notes: pods.map(outOfTime) };
      return recent?.get(`${source} ${versionOf(pods)}`, REUSE_MS, () => counted(read)) ?? counted(read);
    });

  return async (namespace: string, candidates: MountingPod[]): Promise<Usage> => {
    const pods = candidates.filter(({ spec }) => mountedClaims(spec).size > 0);
    if (source === 'Prometheus' && pods.length > 0) {
      return bounded(pods, () => readPrometheus(settings.prometheusUrl ?? '', namespace, pods));
    }
    const readings = await pLimit(READS_AT_ONCE_IN_A_NAMESPACE).map(rotated(pods), (pod) =>
      bounded([pod], () => readSidecar(pod, clock())),
    );
    return { samples: readings.flatMap(({ samples }) => samples), notes: readings.flatMap(({ notes }) => notes) };
  };
}

const outOfTime = (pod: MountingPod) =>
  aboutPod(pod, 'UsageUnavailable', 'it was not read this time, because other reads took too long');

/** From a random start, so that it is not always the same pods that time runs out for. */
function rotated<T>(items: T[]): T[] {
  const start = Math.floor(Math.random() * items.length);
  return [...items.slice(start), ...items.slice(0, start)];
}
