// A stand-in's name looks like any other of its ReplicaSet, but comes from a serial number. A sync that cannot see a new
// stand-in yet picks the same name again, so it does not create a second one.
import { hash } from 'node:crypto';
import type { Situation } from '../../model/situation.js';

/** As Kubernetes generates names. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const MAX_PREFIX_LENGTH = 58;
/** How many unused numbers in a row end the search for names in use. */
const MAX_GAP = 8;

function nameAt({ scaler }: Situation, replicaSet: string, serial: number): string {
  const bytes = hash('sha256', `${scaler.metadata.uid}/${replicaSet}/${serial}`, 'buffer').subarray(0, 5);
  const suffix = [...bytes].map((byte) => ALPHABET[byte % ALPHABET.length]).join('');
  return `${replicaSet}-`.slice(0, MAX_PREFIX_LENGTH) + suffix;
}

/** A budget notes an evicted pod by name, and would leave a namesake uncounted for two minutes. */
const isInUse = ({ podNames, budgets }: Situation, name: string) =>
  podNames.has(name) || budgets.some(({ status }) => Object.hasOwn(status?.disruptedPods ?? {}, name));

/** The free names for a ReplicaSet's stand-ins, in order. */
export function* freeNames(situation: Situation, replicaSet: string): Generator<string, never> {
  for (let serial = (situation.scaler.status?.standInSerial ?? 0) + 1; ; serial++) {
    const name = nameAt(situation, replicaSet, serial);
    if (!isInUse(situation, name)) yield name;
  }
}

/**
 * The highest serial number that a pod has used. The status moves on to it only while no stand-in is being created, so
 * the name of one that is on its way does not change.
 */
export function lastSerial(situation: Situation, isCreating: boolean): number | undefined {
  const stored = situation.scaler.status?.standInSerial;
  if (isCreating || !situation.podsObserved) return stored;
  const replicaSets = [...situation.workloads.values()].filter(({ kind }) => kind === 'ReplicaSet');
  let last = stored ?? 0;
  for (let serial = last + 1; serial <= last + MAX_GAP; serial++) {
    if (replicaSets.some(({ metadata }) => isInUse(situation, nameAt(situation, metadata.name, serial)))) last = serial;
  }
  return last || undefined;
}
