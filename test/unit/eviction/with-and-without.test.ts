// Plays random upgrades twice in the model cluster: with Understudy, and without.
import { seeded } from '../../support/random.js';
import { floor, NO_SURGE, range } from './scenes.js';
import { World } from './world/world.js';

const RUNS = 20 * Number(process.env.ROUNDS ?? 1);

const isInTurn = ({ kind, strategy }) => !!(kind ?? strategy);

/** Old nodes are cordoned together, then drained in turn. The new ones have room for little more than the drained pods. */
function randomUpgrade(seed) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  const oneOf = (...choices) => choices[below(choices.length)];
  const old = range(2 + below(4)).map((index) => `old-${index}`);
  const workloads = range(2 + below(4)).map(() => ({
    on: range(1 + below(3)).map(() => oneOf(...old)),
    startSeconds: oneOf(5, 20, 40),
    stopSeconds: oneOf(0, 10),
    budget: oneOf(
      undefined,
      undefined,
      { minAvailable: 1 },
      { maxUnavailable: 1 },
      { maxUnavailable: 1 },
      { minAvailable: '100%' },
    ),
    annotations: oneOf(undefined, floor(oneOf(1, '100%'))),
    scaler: oneOf({}, {}, {}, null),
  }));
  workloads.push({
    ...oneOf({ kind: 'StatefulSet' }, { kind: 'Proxy' }, NO_SURGE),
    on: range(2 + below(2)).map(() => oneOf(old[0], oneOf(...old))),
    startSeconds: oneOf(5, 20, 40),
    stopSeconds: oneOf(0, 10),
    budget: oneOf(undefined, undefined, { maxUnavailable: 1 }),
    annotations: floor(oneOf(1, '100%')),
    scaler: null,
  });
  const drained = old.slice(0, 1 + below(old.length));
  const moving = workloads.flatMap(({ on }) => on).filter((node) => drained.includes(node)).length;
  const nodes = { ...Object.fromEntries(old.map((name) => [name, 20])), spare: moving + oneOf(0, 0, 1, 3) };
  return { old, drained, workloads, nodes, pause: oneOf(0, 5, 45), lagMs: oneOf(0, 1000) };
}

async function upgrade({ old, drained, workloads, nodes, pause, lagMs }, isServiceUp) {
  const world = Object.assign(new World({ nodes, lagMs }), { isServiceUp });
  workloads.forEach((options, index) => world.addWorkload(`app-${index}`, options));
  world.cordon(...old);
  await world.wait(pause);
  const steps = [];
  for (const node of drained) {
    const hasFinished = (await world.drain(node, { timeout: 400, retrySeconds: 5 })) < Infinity;
    steps.push({ hasFinished, leastReady: Object.values(world.seen).map(({ leastReady }) => leastReady) });
    if (!hasFinished) break;
    await world.wait(90, () =>
      Object.keys(world.seen).every((app) => world.ready(app) >= world.workload(app).spec.replicas),
    );
  }
  return steps;
}

const harm = [];
let [compared, helped, helpedInTurn] = [0, 0, 0];
for (const seed of range(RUNS)) {
  const plan = randomUpgrade(seed);
  const [without, using] = [await upgrade(plan, false), await upgrade(plan, true)];
  for (const [index, before] of without.entries()) {
    const after = using[index];
    helped += Number(
      after?.hasFinished &&
        (!before.hasFinished || after.leastReady.some((count, app) => count > before.leastReady[app])),
    );
    if (!before.hasFinished) continue;
    compared++;
    helpedInTurn += Number(
      plan.workloads.some((workload, app) => isInTurn(workload) && after?.leastReady[app] > before.leastReady[app]),
    );
    if (!after?.hasFinished || after.leastReady.some((count, app) => count < before.leastReady[app]))
      harm.push({ seed, index, before, after });
  }
}

// Loaded only now, because tap tracks every promise, which makes the runs much slower.
const { default: t } = await import('tap');
t.same(harm, [], 'no drain that finished gets stuck, and no workload has fewer Ready pods at its worst');
t.ok(compared > RUNS / 2 && helped > RUNS / 4, `${compared} drains were compared, and ${helped} went better`);
t.ok(helpedInTurn > RUNS / 10, `${helpedInTurn} went better for a workload that cannot surge`);
