// Random drains in the model cluster, second by second: any workload, any drainer, API errors, restarts and rollouts.
import { seeded } from '../../support/random.js';
import { floor, limit, neverStarts, NO_SURGE, range, SAFE_ROLLOUT, shop } from './scenes.js';
import { Witness } from './witness.js';
import { flakyApi, shuffler } from './world/chance.js';

/** `SEED=N ROUNDS=0.02` plays only run N. */
const SEEDS = range(Math.ceil(40 * Number(process.env.ROUNDS ?? 1))).map((run) => run + Number(process.env.SEED ?? 0));

const IN_TURN = [
  { kind: 'StatefulSet' },
  { kind: 'StatefulSet', podManagementPolicy: 'Parallel' },
  { kind: 'Proxy' },
  NO_SURGE,
];

function randomDrain(random) {
  const oneOf = (...choices) => choices[Math.floor(random() * choices.length)];
  const limitSeconds = oneOf(60, 120);
  const workloads = range(oneOf(1, 2)).map((index) => {
    const shape = oneOf(SAFE_ROLLOUT, oneOf(...IN_TURN));
    const canSurge = shape === SAFE_ROLLOUT;
    const on = range(oneOf(1, 2, 3) + Number(!canSurge)).map((pod) => (pod === 0 ? 'a' : oneOf('a', 'a', 'b')));
    const value = oneOf(1, 2, '100%');
    const annotations = { ...floor(value), ...limit(limitSeconds) };
    return {
      name: `app-${index}`,
      options: { ...shape, on, annotations, startSeconds: oneOf(5, 20), stopSeconds: oneOf(0, 10) },
      promised: Math.min(value === '100%' ? Infinity : value, on.length - Number(!canSurge)),
      rollsOutAt: canSurge ? oneOf(undefined, undefined, 0, 8, 25) : undefined,
    };
  });
  const period = oneOf(1, 5, 20, 55, 70, 130, 360, 600);
  const way = oneOf(
    { retrySeconds: period },
    { retrySeconds: period, cordons: false },
    { retrySeconds: period, inTurn: true },
    { retrySeconds: 5, roundSeconds: 30, pauseSeconds: period },
    { roundSeconds: 1, pauseSeconds: period, uncordons: true },
  );
  const trouble = oneOf(undefined, undefined, 'no room', 'never Ready');
  return {
    workloads,
    limitSeconds,
    period,
    way,
    trouble,
    errorRate: oneOf(0, 0, 0.05),
    restartRate: oneOf(0, 0.05),
    lagMs: oneOf(0, 1000),
  };
}

async function play({ workloads, limitSeconds, period, way, trouble, errorRate, restartRate, lagMs }, random) {
  const places = workloads.flatMap(({ options }) => options.on);
  const podsOn = (node) => places.filter((place) => place === node).length;
  const nodes = trouble === 'no room' ? { a: podsOn('a'), b: podsOn('b') } : { a: 20, b: 20, spare: 50 };
  const world = await shop(Object.fromEntries(workloads.map(({ name, options }) => [name, options])), {
    nodes,
    lagMs,
    pause: shuffler(random),
  });
  const witness = new Witness(world);
  world.fault = flakyApi(random, errorRate);
  if (trouble === 'never Ready') for (const { name } of workloads) neverStarts(world, name);
  function each(second) {
    if (random() < restartRate) world.restart(second % 2);
    for (const { name, rollsOutAt } of workloads) if (second === rollsOutAt) world.rollOut(name);
  }
  const startedAt = world.now;
  const timeout = podsOn('a') * (limitSeconds + 4 * (period + 30));
  const seconds = await world.drain('a', { ...way, timeout, each });
  await world.wait(30);
  return { world, witness, startedAt, seconds };
}

/** Each gives what went wrong in one run. */
const PROPERTIES = {
  'no pod goes below the floor without an Event that names it': ({ workloads }, { witness }) =>
    workloads.flatMap(({ name, promised }) => witness.unexplainedDips(name, promised)),

  'where pods can start, every floor is kept': ({ workloads, trouble }, { world }) =>
    workloads
      .filter(({ name, promised }) => !trouble && world.seen[name].leastReady < promised)
      .map(({ name }) => `${name} had ${world.seen[name].leastReady} Ready`),

  'no hold outlasts its limit': ({ workloads, limitSeconds }, { witness }) =>
    workloads.flatMap(({ name }) => witness.overlongHolds(name, limitSeconds)),

  'no hold expires before its limit': ({ limitSeconds }, { world, startedAt }) =>
    world
      .events('HoldExpired')
      .map(({ firstTimestamp }) => (Date.parse(firstTimestamp) - startedAt) / 1000)
      .filter((seconds) => seconds < limitSeconds)
      .map((seconds) => `after ${seconds} seconds`),

  // A pause of 15 minutes begins a new hold, which this run has no time for. With no other room, pods come back to a node that is uncordoned.
  'every drain ends': ({ way, trouble }, { seconds, witness }) =>
    seconds < Infinity || witness.freshStarts().length > 0 || (way.uncordons && trouble === 'no room')
      ? []
      : ['it did not'],
};

const broken = Object.fromEntries(Object.keys(PROPERTIES).map((title) => [title, []]));
const reached = { holds: 0, expiries: 0, 'API errors': 0, restarts: 0 };
for (const seed of SEEDS) {
  const random = seeded(seed);
  const plan = randomDrain(random);
  const run = await play(plan, random);
  for (const [title, check] of Object.entries(PROPERTIES)) {
    const found = check(plan, run);
    if (found.length > 0) broken[title].push(`seed ${seed}: ${found.join(', ')}, in ${JSON.stringify(plan)}`);
  }
  reached.holds += Number(run.world.events('EvictionHeld').length > 0);
  reached.expiries += Number(run.world.events('HoldExpired').length > 0);
  reached['API errors'] += Number(run.world.faults > 0);
  reached.restarts += Number(run.world.stopped.length > 0);
}

// Loaded only now, because tap tracks every promise, which makes the runs much slower.
const { default: t } = await import('tap');
for (const [title, runs] of Object.entries(broken)) t.same(runs, [], title);
for (const [state, count] of Object.entries(reached))
  t.ok(count >= Math.floor(SEEDS.length / 10), `${count} runs reached ${state}`);
