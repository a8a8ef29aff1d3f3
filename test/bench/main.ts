// `make bench`. docs/performance.md describes each measure, and the variables that narrow a run.
import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { WHICH } from '../rig/metacontroller.js';
import { BY_HAND, PEER, TUNED, UNTUNED, withCluster } from './contenders.js';
import { prepareDrains } from './drains.js';
import { median, ratio, repeat, spread } from './figures.js';
import { measureForms } from './forms.js';
import { measureGrowth } from './growth.js';
import { plot } from './plot.js';
import { measureSize, measureThroughput } from './sync.js';
import { measureWebhook } from './webhook.js';

const CONTENDERS = { tuned: TUNED, untuned: UNTUNED, peer: PEER, floor: BY_HAND };
const COLUMNS = (process.env.WHO?.split(',') ?? Object.keys(CONTENDERS)).flatMap((name) => CONTENDERS[name] || []);
const RIVALS = COLUMNS.filter((contender) => contender === TUNED || contender === PEER);
const rows = new Map();
const pluck = (results, field) => results.flatMap((result) => result[field]);

function note(measure, contender, figure) {
  console.error(`${measure} | ${contender.name} | ${figure}`);
  rows.set(measure, { ...rows.get(measure), [contender.name]: figure });
}

const PARTS = {
  async sync() {
    for (const pods of [3, 30]) {
      const { ours, bare } = await measureThroughput(pods);
      note(`Syncs a second, ${pods} pods`, TUNED, `${spread(ours, '', 0)}, ${ratio(ours, bare)} the floor`);
      note(`Syncs a second, ${pods} pods`, BY_HAND, spread(bare, '', 0));
    }
    const sizes = { 500: await measureSize(500), 5000: await measureSize(5000) };
    for (const [contender, side, field, title, unit] of [
      [TUNED, 'ours', 'times', 'Sync time', ' ms'],
      [BY_HAND, 'bare', 'times', 'Sync time', ' ms'],
      [TUNED, 'ours', 'peak', 'Peak memory', ' MiB'],
    ]) {
      const [small, large] = [pluck(sizes[500][side], field), pluck(sizes[5000][side], field)];
      note(`${title}, 500 pods`, contender, spread(small, unit, 0));
      note(`${title}, 5000 pods`, contender, `${spread(large, unit, 0)}, ${ratio(large, small)}`);
    }
  },

  async webhook() {
    const p99 = [];
    for (const scalers of [1, 500]) {
      const rounds = await withCluster(TUNED, (cluster) => measureWebhook(cluster, scalers));
      p99.push(pluck(rounds, 'p99'));
      note(`Webhook p99, ${scalers} in the namespace`, TUNED, spread(p99.at(-1), ' ms'));
      note(`Slowest webhook call, ${scalers} in the namespace`, TUNED, spread(pluck(rounds, 'slowest'), ' ms'));
      note(`API calls per webhook call, ${scalers} in the namespace`, TUNED, spread(pluck(rounds, 'calls')));
    }
    note('Webhook p99, 500 ÷ 1', TUNED, ratio(p99[1], p99[0]));
  },

  async forms() {
    for (const contender of RIVALS) {
      const { total, failed, writes } = await withCluster(contender, (cluster) => measureForms(contender, cluster));
      note(`Budget forms that drain, of ${total}`, contender, total - failed.length);
      note("Writes to users' objects in those drains", contender, writes);
      for (const one of failed) console.error(`  not drained: ${JSON.stringify(one)}`);
    }
  },

  async drains() {
    const plotted = [];
    for (const size of (process.env.SIZES ?? '1,110,30').split(',').map(Number)) {
      const toTheEnd = size === 30;
      for (const contender of COLUMNS) {
        const drains = await withCluster(contender, async (cluster) => {
          const drain = await prepareDrains(contender, cluster, size);
          return repeat(() => drain({ toTheEnd }));
        });
        note(`Drain time, ${size} blocked`, contender, spread(pluck(drains, 'seconds'), ' s'));
        if (size > 1) note(`Cores busy, ${size} blocked`, contender, spread(pluck(drains, 'busyPercent'), '%', 0));
        if (!toTheEnd || contender === BY_HAND) continue;
        note('Extra pod-seconds per displaced pod', contender, spread(pluck(drains, 'podSeconds')));
        note('API requests per drained workload', contender, spread(pluck(drains, 'requests')));
        note('Of those, writes', contender, spread(pluck(drains, 'writes')));
        if (contender !== PEER) note("Of those, Metacontroller's reads", contender, spread(pluck(drains, 'rereads')));
        const typical = drains.find(({ seconds }) => seconds === median(pluck(drains, 'seconds')));
        if (RIVALS.includes(contender)) plotted.push({ ...typical, name: contender.name });
      }
    }
    if (process.env.PLOT) writeFileSync(process.env.PLOT, plot(plotted));
  },

  async growth() {
    for (const contender of RIVALS) {
      const times = [];
      for (const scalers of [10, 1000]) {
        const { firstPodMs, memory, idle } = await withCluster(contender, (cluster) =>
          measureGrowth(contender, cluster, scalers),
        );
        times.push(firstPodMs);
        note(`First extra pod, ${scalers} scalers`, contender, spread(firstPodMs, ' ms', 0));
        note(`Resident memory, ${scalers} scalers`, contender, spread(pluck(memory, 0), ' MiB', 0));
        if (contender === TUNED)
          note(`Metacontroller's, ${scalers} scalers`, contender, spread(pluck(memory, 1), ' MiB', 0));
        if (idle) note('Writes and reads in 65 idle seconds', contender, `${idle.writes} and ${idle.reads}`);
      }
      note('First extra pod, 1000 ÷ 10', contender, ratio(times[1], times[0]));
    }
  },
};

for (const part of process.env.ONLY?.split(',') ?? Object.keys(PARTS)) await PARTS[part]();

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
