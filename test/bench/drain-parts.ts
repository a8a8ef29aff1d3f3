// The parts that measure drains.
import { writeFileSync } from 'node:fs';
import { BY_HAND, CONTAINER_HEAP, PEER, TUNED, withCluster } from './contenders.js';
import { prepareDrains } from './drains.js';
import { median, repeat, spread } from './figures.js';
import { measureForms } from './forms.js';
import { measureMixedUpgrade } from './mixed.js';
import { plot } from './plot.js';
import { chosen, COLUMNS, note, pluck, RIVALS } from './report.js';
import { measureUpgrade } from './upgrade.js';

/** The drains of this many workloads are followed to the end of their surges. */
const COSTED_SIZE = 30;

/** The mean for each workload, by caller, verb and resource, with failures apart. */
function printRequests(title, contender, drains) {
  const counts = new Map();
  for (const caller of pluck(drains, 'callers')) counts.set(caller, (counts.get(caller) ?? 0) + 1);
  console.error(`API requests per workload, ${title} | ${contender.name}`);
  for (const [caller, count] of [...counts].sort(([, a], [, b]) => b - a))
    console.error(`  ${(count / drains.length / COSTED_SIZE).toFixed(2).padStart(6)}  ${caller}`);
}

function noteCosts(title, contender, drains) {
  if (process.env.REQUESTS) printRequests(title, contender, drains);
  const add = (measure, field, digits) =>
    note(`${measure}, ${title}`, contender, spread(pluck(drains, field), '', digits));
  add('Fewest Ready pods', 'leastReady', 0);
  add('Pods started per displaced pod', 'starts', 2);
  add('Extra pod-seconds per displaced pod', 'podSeconds');
  add('API requests per workload', 'requests');
  add('Of those, writes', 'writes');
  if (contender === PEER) return;
  add('Of the writes, Events', 'events');
  add("Of those, Metacontroller's reads", 'rereads');
  add("Of those, the service's reads", 'ownReads');
}

export const DRAIN_PARTS = {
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
      const toTheEnd = size === COSTED_SIZE;
      for (const contender of COLUMNS) {
        const drains = await withCluster(contender, async (cluster) => {
          const drain = await prepareDrains(contender, cluster, size);
          return repeat(() => drain({ toTheEnd }));
        });
        note(`Drain time, ${size} blocked`, contender, spread(pluck(drains, 'seconds'), ' s'));
        if (size > 1) note(`Cores busy, ${size} blocked`, contender, spread(pluck(drains, 'busyPercent'), '%', 0));
        if (!toTheEnd || contender === BY_HAND) continue;
        noteCosts('30 blocked', contender, drains);
        const typical = drains.find(({ seconds }) => seconds === median(pluck(drains, 'seconds')));
        if (RIVALS.includes(contender)) plotted.push({ ...typical, name: contender.name });
      }
    }
    if (process.env.PLOT) writeFileSync(process.env.PLOT, plot(plotted));
  },

  async slow() {
    const timing = { startSeconds: 20, stopSeconds: 10 };
    for (const [title, options, contenders] of chosen('DRAINS', {
      slow: ['30 slow', { timing }, RIVALS],
      floor: ['30 with a floor', { hasFloor: true }, RIVALS.filter((one) => one === TUNED)],
      'slow-floor': ['30 slow with a floor', { timing, hasFloor: true }, RIVALS.filter((one) => one === TUNED)],
    })) {
      for (const contender of contenders) {
        const drains = await withCluster(contender, async (cluster) => {
          const drain = await prepareDrains(contender, cluster, COSTED_SIZE, options);
          return repeat(() => drain({ toTheEnd: true }));
        });
        note(`Drain time, ${title}`, contender, spread(pluck(drains, 'seconds'), ' s'));
        noteCosts(title, contender, drains);
      }
    }
  },

  async upgrade() {
    for (const nodes of (process.env.NODES ?? '10,100').split(',').map(Number)) {
      const { seconds, requests, peak, down } = await withCluster(
        TUNED,
        (cluster) => measureUpgrade(cluster, nodes),
        CONTAINER_HEAP,
      );
      note(
        `Upgrade of ${nodes} nodes`,
        TUNED,
        `${seconds.toFixed(0)} s, ${requests} requests, at most ${peak.toFixed(0)} MiB, ${down} down`,
      );
    }
  },

  /** With no floor, the same upgrade shows what there is to lose. */
  async mixed() {
    for (const options of chosen('MIXED', {
      one: { atOnce: 1, floor: 1 },
      three: { atOnce: 3, floor: 1 },
      'one-no-floor': { atOnce: 1, floor: 0 },
      'three-no-floor': { atOnce: 3, floor: 0 },
    })) {
      const { seconds, replicated, single } = await withCluster(TUNED, (cluster) =>
        measureMixedUpgrade(cluster, options),
      );
      const share = ({ down, total }) => `${down.length} of ${total}`;
      note(
        `Mixed upgrade, ${options.atOnce} at a time, floor ${options.floor}`,
        TUNED,
        `${seconds.toFixed(0)} s. Services down: ${share(replicated)} replicated, ${share(single)} single`,
      );
      console.error(`  down: ${[...replicated.down, ...single.down].join(', ') || 'none'}`);
    }
  },
};
