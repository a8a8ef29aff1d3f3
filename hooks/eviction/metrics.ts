import { Counter, type Registry } from 'prom-client';
import type { Scaler, ScalerStatus } from '../../schemas/eviction.js';
import { conditionOf } from '../kube/pods.js';
import type { Outcome } from './attempts/webhook.js';
import { cooldownMs } from './spec.js';
import { REASONS } from './surge/problems.js';
import { runningSurge } from './surge/status.js';

/** Longer than the default hold for a cordoned node. */
const STUCK_AFTER_MS = 15 * 60_000;

export function evictionMetrics(registry: Registry) {
  /** Every series starts at 0, or `increase` would miss its first event. */
  function counter(name: string, help: string, label: string, values: string[]) {
    const metric = new Counter({ name: `understudy_${name}_total`, help, labelNames: [label], registers: [registry] });
    for (const value of values) metric.inc({ [label]: value }, 0);
    return (value: string) => metric.inc({ [label]: value });
  }

  const modes = ['Replicas', 'StandIn'];
  const outcomes: Outcome[] = ['covered', 'uncovered', 'ignored'];
  const attempt = counter('eviction_attempts', 'Evictions that the webhook saw.', 'outcome', outcomes);
  const surge = counter('surges', 'Surges that started.', 'mode', modes);
  const stuck = counter(
    'stuck_surge_syncs',
    'Syncs of a surge that has run 15 minutes past one cooldown.',
    'mode',
    modes,
  );
  const refusal = counter('refusals', 'Times that an EvictionAutoScaler became unable to help.', 'reason', REASONS);

  const troubleOf = (status: ScalerStatus | undefined) => {
    const degraded = conditionOf({ status }, 'Degraded');
    return degraded?.status === 'True' ? degraded.reason : undefined;
  };

  return {
    attempt,
    /** The service keeps no state, so it counts the differences between the stored status and the new one. */
    sync(scaler: Scaler, status: ScalerStatus, now: number) {
      const running = runningSurge(status);
      if (running && !runningSurge(scaler.status)) surge(running.mode);
      if (running && now > Date.parse(running.startTime) + cooldownMs(scaler) + STUCK_AFTER_MS) stuck(running.mode);
      const trouble = troubleOf(status);
      if (trouble && trouble !== troubleOf(scaler.status)) refusal(trouble);
    },
  };
}
