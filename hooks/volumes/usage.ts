import type { Note } from './notes.js';

export interface Gauge {
  total: number;
  free: number;
}

/** One look at the filesystem of one claim. */
export interface Sample {
  claim: string;
  takenAt: number;
  bytes: Gauge;
  /** Absent if unknown: not every filesystem counts inodes, and not every source reports them. */
  inodes?: Gauge;
}

/** What a source could tell about one namespace, and what it could not. */
export interface Usage {
  samples: Sample[];
  notes: Note[];
}

/** Undefined for figures that no filesystem can have. */
export const gaugeOf = (total = NaN, free = NaN): Gauge | undefined =>
  Number.isInteger(total) && Number.isInteger(free) && total > 0 && free >= 0 && free <= total
    ? { total, free }
    : undefined;

/** Rounded down, so 79.9% has not reached 80%. */
export const percentUsed = ({ total, free }: Gauge) => Number(((BigInt(total) - BigInt(free)) * 100n) / BigInt(total));

export const newestOf = (samples: Sample[], claim: string) =>
  samples.filter((sample) => sample.claim === claim).sort((a, b) => b.takenAt - a.takenAt)[0];
