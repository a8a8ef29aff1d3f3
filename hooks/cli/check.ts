// `understudy check [NODE]`: what a drain would do to each workload. It changes nothing.
import { connect, type Connection } from '../kube/connect.js';
import type { WorkloadVerdict } from './predict/forecast.js';
import { groupBy } from './predict/group-by.js';
import { OUTCOMES } from './predict/outcome.js';
import { predictDrain, type Prediction, type Question } from './predict/predict.js';
import { duration, print, printJson, printTable, report, someOf } from './terminal.js';

export { predictDrain };

interface CheckOptions extends Connection, Question {
  strict?: boolean;
  output?: string;
}

const WORDS = {
  safe: 'safe',
  protected: 'protected',
  belowFloor: 'below its floor',
  down: 'will go down',
  blocked: 'blocked',
};

export async function check(node: string | undefined, options: CheckOptions): Promise<void> {
  const { kube } = await connect(options);
  const prediction = await predictDrain(kube, node, options);
  const { installed, health, budgets, workloads } = prediction;

  // An autoscaler may add the room that is missing, so only --strict fails for that.
  const isBlocked = budgets.some(({ opens, reason }) => !opens && reason !== 'NoRoom');
  const isAtRisk = health.isWorking === false || workloads.some(isHarmed);
  if (isBlocked || (options.strict && isAtRisk)) process.exitCode = 1;

  if (options.output === 'json') return printJson(prediction);
  if (!installed) report('Understudy is not installed. This is what it would do with every budget opted in.');
  if (health.message) report(health.message);
  if (workloads.length > 0) printWorkloads(workloads);
  if (budgets.length === 0) print('No budget would block a drain.');
  if (workloads.length > 0) for (const line of ['', ...notesOn(prediction)]) report(line);
}

const isHarmed = ({ outcome, isAccepted }: WorkloadVerdict) => !['safe', 'protected'].includes(outcome) && !isAccepted;

/** The worst come last, next to the prompt. */
function printWorkloads(verdicts: WorkloadVerdict[]): void {
  const rank = (verdict: WorkloadVerdict) =>
    OUTCOMES.indexOf(verdict.outcome) + (isHarmed(verdict) ? OUTCOMES.length : 0);
  printTable([
    ['NAMESPACE', 'WORKLOAD', 'NODE', 'PODS', 'OUTCOME', 'HOW, OR WHY'],
    ...verdicts
      .toSorted((a, b) => rank(a) - rank(b))
      .map(({ namespace, workload, node, nodes, pods, outcome, isAccepted, reason, message = '' }) => [
        namespace,
        workload,
        nodes.length > 1 ? `${node},+${nodes.length - 1}` : node,
        String(pods),
        isAccepted ? 'down, accepted' : WORDS[outcome],
        reason ? `${reason}: ${message}` : message,
      ]),
  ]);
}

function notesOn({ drain, workloads, warnings, notConsidered }: Prediction): string[] {
  const { nodes, atOnce, replace, waitSeconds } = drain;
  const lacksRoom = replace === 'never' && workloads.some(({ reason }) => reason === 'NoRoom');
  let subject = 'The drain';
  if (nodes.length > 1) {
    subject = atOnce
      ? `The drain of ${nodes.length} nodes, ${atOnce} at a time with no pause,`
      : 'Each node was checked on its own; -l checks a pool. The slowest drain';
  }
  const wait = waitSeconds ? `wait about ${duration(waitSeconds)} for new pods` : 'not wait for a new pod';
  return [
    `${subject} would ${waitSeconds === undefined ? 'not finish' : wait}.`,
    ...(lacksRoom ? ['If your upgrade adds or returns nodes, pass --replace before or --replace after.'] : []),
    ...[...groupBy(warnings, ({ reason }) => reason).values()].map((same) => {
      const names = same.map(({ namespace, workload }) => `${namespace}/${workload}`);
      return `Warning: ${same[0].message} See ${someOf(names)}.`;
    }),
    `Not considered: ${notConsidered.join('; ')}.`,
  ];
}
