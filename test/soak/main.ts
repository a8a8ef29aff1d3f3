// `make soak`. SEED, EVICTIONS, WORKLOADS, MODES and STRATEGIES change the run.
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { printTable } from '../../hooks/cli/terminal.js';
import { IS_REAL, WHICH } from '../rig/metacontroller.js';
import { soak } from './soak.js';

const { SEED = '1', EVICTIONS = '1000', WORKLOADS = '72', MODES = 'StandIn,Replicas' } = process.env;
const { STRATEGIES = IS_REAL ? 'dynamic-apply,server-side-apply' : 'dynamic-apply' } = process.env;
console.log(`Soaking with ${WHICH}, seed ${SEED}.`);

const MEASURES = {
  mode: 'Mode',
  applyStrategy: 'Apply strategy',
  evictions: 'Evictions',
  drains: 'Drains',
  kills: 'Kills',
  freezes: 'Freezes',
  restarts: 'Graceful restarts',
  etcdPauses: 'Pauses of etcd',
  rescales: 'Scale changes',
  dips: 'Dips',
  stuck: 'Stuck drains',
  leftover: 'Leftover pods',
  pastCap: 'Pods past the cap',
  unguarded: 'Evictions that missed the webhook',
  belowFloor: 'Dips below a floor with every replica down',
  belowBudget: 'Dips below a budget with every replica down',
};

const runs = STRATEGIES.split(',').flatMap((applyStrategy) =>
  MODES.split(',').map((mode) => ({ mode, applyStrategy })),
);
const results = await pLimit(availableParallelism()).map(runs, async (run) => {
  const log = (line) => console.error(`${run.mode}, ${run.applyStrategy}: ${line}`);
  const sizes = { evictions: Number(EVICTIONS), workloads: Number(WORKLOADS) };
  return { ...run, ...(await soak({ ...run, ...sizes, seed: Number(SEED), log })) };
});
printTable(
  Object.entries(MEASURES).map(([field, title]) => [title, ...results.map((result) => String(result[field]))]),
);
if (results.some(({ dips, stuck, leftover, pastCap }) => dips || stuck || leftover || pastCap)) process.exitCode = 1;
