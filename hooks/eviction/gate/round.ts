// Decides some evictions of one EvictionAutoScaler together, and stores their records.
//
// The scaler is read before the pods, and the records are stored only if the scaler's spec is still the same. So each
// admission has seen every earlier one, either as a record or as a pod that has gone.
import { isDeepStrictEqual } from 'node:util';
import { type Attempt, type Scaler, SCALERS } from '../../../schemas/eviction.js';
import { addressOf } from '../live/locate.js';
import { Reader } from '../live/reader.js';
import type { SharedReads } from '../live/shared-reads.js';
import { withRecords, writeSpec } from '../live/store.js';
import { isRemembered } from '../model/spec.js';
import { clockFrom, isProgress, refuse } from './hold.js';
import { type Asked, type Context, judge, type Outcome } from './verdict.js';

const MAX_TRIES = 10;

/** One call of the webhook. */
export interface Ticket {
  /** The drainer has been told to try again, because the verdict is late. It may be recorded, but not as admitted. */
  isPutOff?: boolean;
  /** The `evictionTime` of the admission that this call has tried to store. */
  admittedAt?: string;
}

export interface Entry {
  asked: Asked;
  ticket: Ticket;
  /** With what this call has read so far. */
  reader: Reader;
}

/** An outcome is undefined if the scaler does not serve that pod after all. */
export async function runRound(entries: Entry[], first: Reader, shared: SharedReads, clock: () => number) {
  let hasFailed = false;
  for (let tries = 0, reader = first; tries < MAX_TRIES; tries++, reader = new Reader(first.kube)) {
    const now = clock();
    const { scaler, records, outcomes } = await decideAll(entries, { reader, shared, now });
    const latest = outcomes.findLast((outcome) => outcome && [...records.values()].includes(outcome.record))?.record;
    if (!latest) return outcomes;
    const lastEviction = { podName: latest.podName, evictionTime: latest.evictionTime };
    try {
      if (!(await writeSpec(reader.kube, scaler, { evictions: withRecords(scaler, records, now), lastEviction })))
        continue;
    } catch (error) {
      // The write may have taken effect all the same. One more pass finds that out.
      if (hasFailed) throw error;
      hasFailed = true;
      continue;
    }
    // The write itself was slow. Those pods are staying, so they must count again.
    const late = entries.filter(({ ticket }, index) => ticket.isPutOff && outcomes[index]?.record.admittedTime);
    if (late.length > 0) await runRound(late, new Reader(reader.kube), shared, clock);
    return outcomes;
  }
  throw new Error(`the EvictionAutoScaler changed ${MAX_TRIES} times while an eviction was being decided`);
}

/** Each verdict sees the records of those before it. */
async function decideAll(entries: Entry[], context: Context) {
  const [{ asked: first }] = entries as [Entry];
  const scaler = await context.reader.get<Scaler>(addressOf(SCALERS, first.scaler));
  if (!scaler) throw new Error('the EvictionAutoScaler has just been deleted');
  const records = new Map<string, Attempt>();
  const outcomes: (Outcome | undefined)[] = [];
  if (scaler.spec?.suspend || scaler.metadata.deletionTimestamp) return { scaler, records, outcomes };

  for (const { asked, ticket } of entries) {
    const evictions = { ...scaler.spec?.evictions, ...Object.fromEntries(records) };
    const judged = await judge({ ...scaler, spec: { ...scaler.spec, evictions } }, asked, context);
    const outcome = judged && ticket.isPutOff ? withoutAdmission(judged, ticket) : judged;
    outcomes.push(outcome);
    if (!outcome || !hasChanged(outcome)) continue;

    const { before, record, state, wait, options } = outcome;
    if (state && isProgress(state, wait) && !before?.admittedTime) {
      for (const [uid, other] of Object.entries(evictions)) {
        const isHeld = other.workload === record.workload && other.heldTime && !other.admittedTime;
        if (isHeld && isRemembered(other, context.now))
          records.set(uid, { ...other, ...clockFrom(context.now, options) });
      }
    }
    records.set(asked.pod.metadata.uid ?? '', record);
    if (record.admittedTime) ticket.admittedAt = record.evictionTime;
  }
  return { scaler, records, outcomes };
}

/** An admission that this call did not store belongs to a later try, and stays. */
function withoutAdmission(outcome: Outcome, { admittedAt }: Ticket): Outcome | undefined {
  const { before, record, options } = outcome;
  if (before?.admittedTime && before.evictionTime !== admittedAt) return undefined;
  return record.admittedTime ? { before, record: refuse(record), options } : outcome;
}

/** The deadline follows from `heldTime`, and the CRD of an earlier release drops it. */
export function hasChanged({ before, record }: Outcome): boolean {
  const essence = (one: Attempt | undefined): unknown =>
    JSON.parse(JSON.stringify({ ...one, deadline: undefined, requestedBy: undefined }));
  return !isDeepStrictEqual(essence(before), essence(record));
}
