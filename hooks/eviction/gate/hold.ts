// The state machine of one eviction. Its only clock is the record's `heldTime`, from which the limit counts.
//
//   (new) ──► Held ──► Admitted   enough pods are available
//     │        ├─────► Expired    the deadline has passed
//     └────────┴─────► NotHeld    no pod can come
//                      Released   someone has annotated the pod, its node or its namespace
//                      Observed   it would be held, but we only observe
import type { Attempt, Scaler } from '../../../schemas/eviction.js';
import { instantOf, timestamp } from '../../kube/time.js';
import type { Options } from '../model/options.js';
import { expiryOf, isFresh, isRemembered } from '../model/spec.js';
import type { Wait } from '../model/wait.js';

export type State = 'Admitted' | 'Held' | 'Expired' | 'NotHeld' | 'Released' | 'Observed';

export interface Terms extends Pick<Options, 'maxHoldSeconds' | 'observeOnly'> {
  isReleased: boolean;
}

/** Moves a hold on. `wait` is undefined if the eviction leaves enough pods. */
export function advance(record: Attempt, wait: Wait | undefined, terms: Terms, now: number) {
  const { heldTime: _heldTime, deadline: _deadline, ...unheld } = record;
  const go = (state: State, attempt: Attempt) => ({ state, record: admit(attempt, now) });
  if (!wait) return go('Admitted', unheld);
  if (terms.isReleased) return go('Released', unheld);

  const start = startOf(record, wait, terms);
  if (start === undefined) return go('NotHeld', unheld);
  const held = { ...record, ...clockFrom(Math.min(start, now), terms) };
  if (terms.observeOnly) return go('Observed', held);
  if (now >= instantOf(held.deadline)) return go('Expired', held);
  return wait.awaited ? { state: 'Held' as State, record: refuse(held) } : go('NotHeld', unheld);
}

/** The limit counts from when the awaited pod was asked for, or from when a pod last came. */
function startOf({ heldTime }: Attempt, { awaited, arrivedAt }: Wait, { maxHoldSeconds }: Terms) {
  if (!heldTime) return awaited?.since;
  const start = Math.max(instantOf(heldTime), arrivedAt);
  // The drainer has paused, and this sibling went away only after the deadline. The hold was not waiting for it.
  return awaited?.isSibling && awaited.since > start + maxHoldSeconds * 1000 ? awaited.since : start;
}

export const clockFrom = (start: number, { maxHoldSeconds }: Pick<Options, 'maxHoldSeconds'>) => ({
  heldTime: timestamp(start),
  deadline: timestamp(start + maxHoldSeconds * 1000),
});

export const admit = (record: Attempt, now: number): Attempt => ({
  ...record,
  evictionTime: timestamp(now),
  admittedTime: record.admittedTime ?? timestamp(now),
  keepSeconds: undefined,
});

export const refuse = (record: Attempt): Attempt => ({ ...record, admittedTime: undefined });

/**
 * Whether this move starts the limit again for the workload's other holds. An expiry does not, since they have waited
 * for the same pod. But if only an extra pod was lacking, they now wait for this pod's replacement.
 */
export const isProgress = (state: State, wait: Wait | undefined) =>
  state === 'Expired' ? !!wait?.isWhole : state !== 'Held';

/** What a new attempt takes over from the pod's last one. */
export function carryOver(scaler: Scaler, before: Attempt | undefined, now: number): Partial<Attempt> {
  if (before && now < expiryOf(scaler, before)) {
    const { evictionTime, firstEvictionTime = evictionTime, keepSeconds, heldTime, deadline, admittedTime } = before;
    const kept = { firstEvictionTime, keepSeconds, heldTime, deadline, admittedTime };
    return isFresh(scaler, before, now) ? { ...kept, evictionTime } : kept;
  }
  if (!before || !isRemembered(before, now)) return { firstEvictionTime: timestamp(now) };

  // This evictor came back after its stand-in had gone, and will do so again. So keep the next one until it is back.
  const keepSeconds = Math.ceil((1.5 * (now - instantOf(before.evictionTime))) / 1000);
  // The pause does not restart the limit, unless an extra pod did come meanwhile: that was no failure.
  const hasPodCome = scaler.status?.recentSurges?.some(
    ({ hadNoPod, endTime }) => !hadNoPod && (!endTime || instantOf(endTime) >= instantOf(before.evictionTime)),
  );
  const { heldTime, deadline } = hasPodCome && !before.admittedTime ? ({} as Attempt) : before;
  return { firstEvictionTime: timestamp(now), keepSeconds, heldTime, deadline };
}
