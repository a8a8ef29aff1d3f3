import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { isLive, isReady } from '../../../hooks/kube/pods.js';
import { TARGET } from '../../support/objects.js';
import { isOurs, World } from './world.js';

const OPTIONS = { seed: 20260101, numRuns: Number(process.env.RUNS ?? 400) };

const BUDGETS = [
  (replicas) => ({ budget: { minAvailable: replicas }, floor: replicas }),
  (replicas) => ({ budget: { minAvailable: '80%' }, floor: Math.ceil((replicas * 4) / 5) }),
  (replicas) => ({ budget: { maxUnavailable: 0 }, floor: replicas }),
  (replicas) => ({ budget: { maxUnavailable: 1 }, floor: replicas - 1 }),
];

const setUps = (...modes) =>
  fc
    .tuple(
      fc.integer({ min: 1, max: 5 }),
      fc.constantFrom(...BUDGETS),
      fc.integer({ min: 1, max: 3 }),
      fc.constantFrom(...modes),
    )
    .map(([replicas, budget, maxSurge, surgeMode]) => ({
      replicas,
      ...budget(replicas),
      spec: { ...TARGET, surgeMode, maxSurge },
    }));

// Ages are drawn afresh for every sync, so observations are not only stale but out of order.
const age = fc.nat(12);
const steps = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: fc.tuple(fc.constant('sync'), fc.tuple(age, age, age, age)) },
    { weight: 3, arbitrary: fc.tuple(fc.constant('attempt'), fc.nat(9)) },
    {
      weight: 3,
      arbitrary: fc.tuple(fc.constantFrom('Ready', 'Ready', 'Ready', 'Unschedulable', 'Failed'), fc.nat(9)),
    },
    { weight: 3, arbitrary: fc.tuple(fc.constant('decorate'), age) },
    { weight: 1, arbitrary: fc.tuple(fc.constant('wait'), fc.constantFrom(1, 10, 61)) },
  ),
  { minLength: 20, maxLength: 80 },
);

/** Plays the steps. `inspect` gets the world after each, and the request and response if it was a sync. */
function play(setUp, script, inspect) {
  const world = new World(setUp);
  for (const [step, argument] of script) {
    const pick = (test) => world.state.pods.filter(test).find((_pod, index, pods) => index === argument % pods.length);
    let sync;
    if (step === 'sync') sync = world.sync(argument);
    else if (step === 'decorate') world.decorate(argument);
    else if (step === 'wait') world.now += argument * 1000;
    else if (step === 'attempt') world.attempt(pick(isReady) ?? pick(isLive) ?? { ...world.history[0].pods[0] });
    else
      world.become(
        pick((pod) => pod.status.phase === 'Pending' && (step !== 'Failed' || isOurs(pod))),
        step,
      );
    inspect(world, sync);
  }
  return world;
}

const holds = (t, setUps, check) => t.doesNotThrow(() => fc.assert(fc.property(setUps, steps, check), OPTIONS));
const everyMode = setUps('Auto', 'Replicas', 'StandIn');

t.test('it never asks for more than the cap', async (t) => {
  holds(t, everyMode, (setUp, script) => {
    play(setUp, script, (_world, sync) => {
      if (!sync) return;
      const { minReplicas, desiredReplicas, standIns = [] } = sync.response.status;
      const raise = sync.response.children.find(({ kind }) => kind === 'ReplicaSurge')?.spec;
      assert.equal(minReplicas, setUp.replicas);
      if (raise) assert.ok(raise.replicas <= setUp.replicas + setUp.spec.maxSurge);
      if (standIns.some(({ phase }) => phase === 'Creating'))
        assert.ok(desiredReplicas - minReplicas <= setUp.spec.maxSurge);
    });
  });
});

t.test("a user's object is never a child", async (t) => {
  holds(t, everyMode, (setUp, script) => {
    play(setUp, script, (_world, sync) => {
      const theirs = Object.values(sync?.request.related['Pod.v1'] ?? {}).filter((pod) => !isOurs(pod));
      for (const { kind, metadata } of sync?.response.children ?? []) {
        assert.ok(
          kind === 'ReplicaSurge' || (kind === 'Pod' && theirs.every((pod) => pod.metadata.name !== metadata.name)),
        );
      }
    });
  });
});

t.test(
  'it never lets go of a Ready stand-in that the budget needs, and Ready pods never fall below the budget',
  async (t) => {
    let surges = 0;
    holds(t, setUps('StandIn'), (setUp, script) => {
      play(setUp, script, (world, sync) => {
        assert.ok(world.ready >= world.floor);
        if (!sync) return;
        const ready = Object.values(sync.request.related['Pod.v1'] ?? {}).filter(isReady);
        const kept = (sync.response.status.standIns ?? [])
          .filter(({ phase }) => phase !== 'Releasing')
          .map(({ name }) => name);
        const left = ready.filter((pod) => !isOurs(pod) || kept.includes(pod.metadata.name));
        assert.ok(left.length >= Math.min(world.floor, ready.length));
        if (ready.some(isOurs)) surges++;
      });
    });
    t.ok(surges > 100, `the scripts reached a Ready stand-in ${surges} times`);
  },
);

t.test('it always settles: its own pods only, the baseline, and the same answer twice', async (t) => {
  holds(t, everyMode, (setUp, script) => {
    const world = play(setUp, script, () => {});
    for (let round = 0; round < 6; round++) {
      world.now += 31_000;
      world.sync();
      world.decorate();
      for (const pod of world.state.pods) if (isLive(pod) && !isReady(pod)) world.become(pod, 'Ready');
    }
    const { response } = world.sync();
    world.now += 1000;
    assert.deepEqual(world.sync().response, response);
    assert.deepEqual([response.children, response.resyncAfterSeconds], [[], undefined]);
    assert.deepEqual(response.status.lastEviction, world.state.scaler.spec.lastEviction);
    assert.deepEqual(
      [world.state.pods.length, world.ready, world.state.pods.some(isOurs)],
      [setUp.replicas, setUp.replicas, false],
    );
  });
});
