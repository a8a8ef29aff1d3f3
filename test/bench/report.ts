// The table that `make bench` prints: a row for each measure, and a column for each contender.
import { cpus, totalmem } from 'node:os';
import { WHICH } from '../rig/metacontroller.js';
import { BY_HAND, PEER, TUNED, UNTUNED } from './contenders.js';

export const COLUMNS = chosen('WHO', { tuned: TUNED, untuned: UNTUNED, peer: PEER, floor: BY_HAND }).filter(Boolean);
export const RIVALS = COLUMNS.filter((contender) => contender === TUNED || contender === PEER);
const rows = new Map();

export const pluck = (results, field) => results.flatMap((result) => result[field]);

/** The entries that a variable names, or all of them. */
export function chosen(variable, entries) {
  return (process.env[variable]?.split(',') ?? Object.keys(entries)).map((name) => {
    if (!Object.hasOwn(entries, name))
      throw new Error(`${variable} may name ${Object.keys(entries).join(', ')}, not "${name}"`);
    return entries[name];
  });
}

export function note(measure, contender, figure) {
  console.error(`${measure} | ${contender.name} | ${figure}`);
  rows.set(measure, { ...rows.get(measure), [contender.name]: figure });
}

export function printTable() {
  console.log(
    `\nWith ${WHICH}, Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB.`,
  );
  if (!PEER) console.log('PEER_BIN is not set, so there is no column for the peer.');
  const names = COLUMNS.map(({ name }) => name);
  const table = [
    ['Measure', ...names],
    ['---', ...names.map(() => '---')],
    ...[...rows].map(([measure, cells]) => [measure, ...names.map((name) => cells[name] ?? '')]),
  ];
  console.log(`\n${table.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}
