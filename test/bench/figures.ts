import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';

export const REPEATS = Number(process.env.REPEATS ?? 3);

export async function repeat(measure, count = REPEATS) {
  const results = [];
  while (results.length < count) results.push(await measure(results.length));
  return results;
}

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
export const median = (values) => quantile(values, 0.5);

/** The median, then the least and the most. */
export function spread(values, unit = '', digits = 1) {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  );
  return `${middle}${unit} (${least}–${most})`;
}

export const ratio = (values, others) => `${(median(values) / median(others)).toFixed(2)}×`;

/** `VmRSS` is what the process holds now, and `VmHWM` the most that it ever held. */
export const mebibytes = (pid, field = 'VmRSS') =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

/** How long the average core has been idle. */
export const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length;

export const isWrite = ({ verb }) => !['get', 'list', 'watch'].includes(verb);
