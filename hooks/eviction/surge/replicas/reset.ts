import { instantOf } from '../../../kube/time.js';
import { wasReset } from '../../model/baseline.js';
import type { Observed } from '../../model/observe.js';

/** When another writer last put the target's replicas back. `isNew`: the stored status does not say so yet. */
export function lastResetOf({ scaler, target, now }: Observed): { at?: number; isNew: boolean } {
  const time = scaler.status?.lastResetTime;
  const noted = time ? instantOf(time) : undefined;
  const isReset = !!target?.raise && wasReset(target.workload, target.raise);
  const isNoted = noted !== undefined && noted >= (target?.raisedAt ?? 0);
  return isReset && !isNoted ? { at: now, isNew: true } : { at: noted, isNew: false };
}
