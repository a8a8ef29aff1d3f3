// The parts that run a real neighbour. Each neighbour is built by hand, and runs only if its variables are set.
import { run } from '../../rig/processes.js';
import { TUNED } from '../contenders.js';
import { note } from '../report.js';

/** Several of these programs listen on every address, so each runs with its clusters in a network namespace. */
const ISOLATED = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

/** The part's file prints its figures as one JSON object. */
const part = (name, variables) => async () => {
  const missing = variables.find((variable) => !process.env[variable]);
  if (missing) return console.log(`${missing} is not set, so the part "${name}" is not run.`);
  const file = `test/bench/neighbours/${name}.ts`;
  const { code, stdout, stderr } = await run('unshare', [...ISOLATED, process.execPath, '--import', 'tsx', file]);
  if (code !== 0) throw new Error(`the part "${name}" failed: ${stderr}`);
  for (const [measure, figure] of Object.entries(JSON.parse(stdout))) note(measure, TUNED, figure);
};

const VARIABLES = {
  karpenter: ['KARPENTER_BIN'],
  'cluster-autoscaler': ['CLUSTER_AUTOSCALER_BIN'],
  vpa: ['VPA_UPDATER_BIN', 'VPA_ADMISSION_BIN'],
  descheduler: ['DESCHEDULER_BIN'],
};

export const NEIGHBOUR_PARTS = Object.fromEntries(
  Object.entries(VARIABLES).map(([name, variables]) => [name, part(name, variables)]),
);
