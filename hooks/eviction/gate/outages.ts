// The API server lets an eviction through if we fail or answer late, and a held drain asks hundreds of times. So while
// the API server is slow or failing, we ask the drainer to come back. The eviction would have waited for it anyway.
import type { Denial } from '../../../schemas/admission.js';
import { ApiError } from '../../kube/client.js';
import type { ClusterCall } from '../../server/feature.js';
import { MAX_PAUSE_MS, OUTAGE_MS, REFRESH_MS, VERDICT_MS } from '../model/durations.js';

export class Outages {
  /** By pod: for how long this replica has had no verdict for it. The one that was tried longest ago comes first. */
  private readonly failing = new Map<string, { failedMs: number; triedAt: number }>();

  /** Gives the verdict, or undefined to put the eviction off. Throws, and so fails open, if waiting would not help. */
  async guard<T extends { denial?: Denial }>(pod: string, verdict: Promise<T>, { now, log }: ClusterCall) {
    // A refusal counts even if it is late: the drainer was told the same, and the hold has its own deadline.
    verdict.then(({ denial }) => denial && this.failing.delete(pod)).catch(() => {});
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`no verdict in ${VERDICT_MS} ms`)), VERDICT_MS);
    });
    try {
      const answer = await Promise.race([verdict, late]);
      this.failing.delete(pod);
      return answer;
    } catch (error) {
      if (!mayPass(error) || this.note(pod, now) >= OUTAGE_MS) throw error;
      log.warn({ pod, error: (error as Error).message }, 'put an eviction off');
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  private note(pod: string, now: number): number {
    for (const [oldest, { triedAt }] of this.failing) {
      if (now - triedAt < MAX_PAUSE_MS) break;
      this.failing.delete(oldest);
    }
    const { failedMs: before = 0, triedAt = now } = this.failing.get(pod) ?? {};
    // In a long gap between two failures, another replica may have given verdicts. So only a part of it counts.
    const failedMs = before + Math.min(now - triedAt, REFRESH_MS);
    this.failing.delete(pod);
    this.failing.set(pod, { failedMs, triedAt: now });
    return failedMs;
  }
}

/** A missing right, a bad name or a fault of ours would be the same at the next try. */
const mayPass = (error: unknown) =>
  error instanceof ApiError ? error.status === 429 || error.status >= 500 : (error as Error).constructor === Error;
