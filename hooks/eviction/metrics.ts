import type { Registry } from 'prom-client';
import type { Scaler, ScalerStatus } from '../../schemas/eviction.js';
import { conditionOf } from '../kube/pods.js';
import { counter } from '../server/counter.js';
import { cooldownMs } from './spec.js';
import { REASONS } from './surge/problems.js';
import { runningSurge } from './surge/status.js';

/** Longer than the default hold for a cordoned node. */
const STUCK_AFTER_MS = 15 * 60_000;

export function evictionMetrics(registry: Registry) {
  const modes = { mode: ['Replicas', 'StandIn'] };
  const surge = counter(registry, 'understudy_surges_total', 'Surges that started.', modes);
  const stuck = counter(
    registry,
    'understudy_stuck_surge_syncs_total',
    'Syncs of a surge that has run 15 minutes past one cooldown.',
    modes,
  );
  const refusal = counter(registry, 'understudy_refusals_total', 'Times that a scaler became unable to help.', {
    reason: REASONS,
  });

  return {
    attempt: counter(registry, 'understudy_eviction_attempts_total', 'Evictions that the webhook saw.', {
      outcome: ['covered', 'uncovered', 'ignored'],
    }),

    /** The service keeps no state, so it counts the differences between the stored status and the new one. */
    sync(scaler: Scaler, status: ScalerStatus, now: number) {
      const running = runningSurge(status);
      if (running && !runningSurge(scaler.status)) surge({ mode: running.mode });
      if (running && now > Date.parse(running.startTime) + cooldownMs(scaler) + STUCK_AFTER_MS)
        stuck({ mode: running.mode });
      const reason = troubleOf(status);
      if (reason && reason !== troubleOf(scaler.status)) refusal({ reason });
    },
  };
}

function troubleOf(status: ScalerStatus | undefined) {
  const degraded = conditionOf({ status }, 'Degraded');
  return REASONS.find((reason) => degraded?.status === 'True' && degraded.reason === reason);
}
