// Each failed sync doubles Metacontroller's wait, up to 16 minutes, and cancels the resync that we asked for. So a short
// outage could leave a surge standing long after its cooldown. A periodic resync of every scaler would mend that at an
// API request each; a decorator's is free, so the decorator wakes only the scalers that are overdue.
import type { Scaler } from '../../../schemas/eviction.js';
import type { Changes } from '../../../schemas/metacontroller.js';
import { timestamp } from '../../kube/time.js';
import { cooldownEnd } from '../spec.js';
import { runningSurge } from './status.js';

const NUDGED = 'understudy.internal/nudged-at';
const GRACE_MS = 10_000;
const ROUND_MS = 30_000;

/** A changed annotation causes a sync. It changes once a round, or it would loop. */
export function nudge(scaler: Scaler, now: number): Changes {
  const isBusy = runningSurge(scaler.status) ?? scaler.status?.displacedPods;
  if (!isBusy) return { [NUDGED]: null };
  return now < cooldownEnd(scaler) + GRACE_MS ? {} : { [NUDGED]: timestamp(now - (now % ROUND_MS)) };
}
