// A surge must never leave a cluster worse off than no surge would. Pods take 20 seconds to start.
import t from 'tap';
import { TARGET } from '../../support/objects.js';
import { World } from './world/world.js';

const closed = { budget: { minAvailable: 1 } };
const times = (count, node) => Array(count).fill(node);
const range = (count) => [...Array(count).keys()];
const noCordonSurge = { env: { NODE_HOLD_SECONDS: '0' } };

t.test('stand-ins for a cordon give their room up when a real drain needs it', async (t) => {
  const world = new World({ nodes: { a: 2, b: 2, spare: 2 } })
    .addWorkload('web', { on: ['a', 'a'], budget: { maxUnavailable: 1 }, scaler: null })
    .addWorkload('one', { on: ['b'], ...closed })
    .addWorkload('two', { on: ['b'], ...closed });
  world.cordon('a', 'b');
  await world.wait(30);
  t.equal(world.standInsCreated.length, 2);
  t.ok((await world.drain()) <= 26);
  await world.wait(120);
  t.equal(world.standInsCreated.length, 2, 'and do not come back');
});

t.test('a cordon of a whole pool does not slow the first drains down', async (t) => {
  async function upgrade(options) {
    const old = range(20).map((index) => `old-${index}`);
    const world = new World({ nodes: { ...Object.fromEntries(old.map((name) => [name, 5])), spare: 30 }, ...options });
    for (const index of range(40)) world.addWorkload(`app-${index}`, { on: [old[index % 20]], ...closed });
    world.cordon(...old);
    await world.wait(5);
    const ahead = world.api.list('Pod').length - 40;
    return { ahead, seconds: [await world.drain(old[0]), await world.drain(old[1])] };
  }
  t.same(await upgrade(), await upgrade(noCordonSurge));
});

t.test('a whole pool is left with no stand-in, also if its first nodes gave their room up', async (t) => {
  const old = range(6).map((index) => `old-${index}`);
  for (const first of [2, 3, 4, 5]) {
    const world = new World({ nodes: { ...Object.fromEntries(old.map((name) => [name, 4])), spare: 4 } });
    for (const index of range(24)) world.addWorkload(`app-${index}`, { on: [old[index % 6]], ...closed });
    world.cordon(...old.slice(0, first));
    await world.wait(10);
    world.cordon(...old.slice(first));
    await world.wait(30);
    t.equal(world.api.list('Pod').length, 24, `${first} nodes first`);
  }
});

t.test('one cordoned node surges whatever the limit, and several only within it', async (t) => {
  async function ahead(limit, ...nodes) {
    const world = new World({ nodes: { a: 9, b: 9, spare: 9 }, env: { MAX_SURGE_AHEAD_PODS: limit } });
    for (const index of range(4)) world.addWorkload(`app-${index}`, { on: [index < 3 ? 'a' : 'b'], ...closed });
    world.cordon(...nodes);
    await world.wait(20);
    return world.api.list('Pod').length - 4;
  }
  t.same(
    [await ahead('1', 'a'), await ahead('3', 'a', 'b'), await ahead('4', 'a', 'b'), await ahead('0', 'a')],
    [3, 0, 4, 0],
  );
});

t.test('a cordon alone starts nothing under an open budget', async (t) => {
  const world = new World().addWorkload('web', { on: times(40, 'a'), budget: { maxUnavailable: '25%' } });
  world.cordon('a');
  await world.wait(20);
  t.same([world.standInsCreated, world.condition().reason], [[], 'Idle']);
});

t.test('a cordon alone starts no pod that could preempt another', async (t) => {
  async function surges(pod, ...classes) {
    const world = new World().addWorkload('web', { ...closed, pod });
    for (const one of classes)
      world.api.create({ kind: 'PriorityClass', metadata: { name: `class-${one.value}` }, ...one });
    world.cordon('a');
    await world.wait(2);
    return world.standInsCreated.length > 0;
  }
  t.equal(await surges({ priority: 1000 }, { value: 1000 }), false);
  t.equal(await surges({ priority: 0 }, { value: -5 }), false);
  t.equal(await surges({ priority: 0 }, { value: 1000 }), true);
  t.equal(await surges({ priority: 1000, preemptionPolicy: 'Never' }, { value: 1000 }), true);
  t.equal(await surges({ priority: 10 }, { value: 10, globalDefault: true }), true);
});

t.test("a cordon's renewals never overwrite a real eviction's record", async (t) => {
  const world = new World().addWorkload('web', { scaler: { minAvailable: 1, maxHoldSeconds: 100 } });
  world.seen.web.startSeconds = 1e6;
  t.equal(await world.drain('a', { retrySeconds: 20 }), 100);
});

t.test('a scale-down in the middle of a drain causes no dip', async (t) => {
  const world = new World({ lagMs: 2000 }).addWorkload('web', {
    on: [...times(4, 'a'), ...times(4, 'b')],
    budget: { maxUnavailable: 0 },
  });
  await world.drain('a', { timeout: 31 });
  t.equal(world.pods().filter(({ spec }) => spec.nodeName === 'a').length, 2);
  world.api.patch(world.api.get('Deployment', 'web'), { spec: { replicas: 4 } });
  await world.drain();
  await world.wait(40);
  t.same([world.seen.web.leastReady, world.isWhole()], [4, true]);
});

const AFTER_THE_EVICTION = {
  'is unready for 3 seconds': async (world, standIn) => {
    world.kubernetes.setReady(standIn, false);
    await world.wait(3);
    world.kubernetes.setReady(standIn, true);
  },
  'loses its budget': (world) => world.api.remove(world.api.get('PodDisruptionBudget', 'web')),
};
for (const [title, happen] of Object.entries(AFTER_THE_EVICTION)) {
  t.test(`the only serving pod stays if it ${title} just after the eviction`, async (t) => {
    const world = new World(noCordonSurge).addWorkload('web', closed);
    await world.evict();
    await world.wait(22);
    const [standIn] = world.standIns();
    t.equal(await world.evict(), 201);
    await happen(world, standIn);
    await world.wait(90);
    t.same([world.pods().map(({ metadata }) => metadata.uid), world.isWhole()], [[standIn.metadata.uid], true]);
  });
}

t.test('unready siblings get stand-ins too, if the cap allows enough of them', async (t) => {
  async function drain(maxSurge) {
    const world = new World().addWorkload('web', {
      on: ['a', ...times(7, 'b')],
      budget: { maxUnavailable: 1 },
      scaler: { maxSurge },
    });
    for (const pod of world.pods().slice(-2)) world.kubernetes.setReady(pod, false);
    const seconds = await world.drain('a', { timeout: 40 });
    return [seconds, world.standInsCreated.length, world.condition().reason];
  }
  t.same(await drain(undefined), [20, 2, 'Idle']);
  t.same(await drain(1), [Infinity, 0, 'MaxSurgeTooLow']);
});

for (const period of [45, 60, 61, 120, 300]) {
  t.test(`an evictor that comes every ${period} seconds succeeds by its third try`, async (t) => {
    for (const options of [closed, { scaler: { minAvailable: 1 } }]) {
      const world = new World(noCordonSurge).addWorkload('web', options);
      const [pod] = world.pods();
      const seconds = await world.wait(
        period * 2 + 1,
        async (second) => second % period === 0 && (await world.evict(pod)) === 201,
      );
      await world.wait(2);
      t.same(
        [seconds <= period * 2, world.standInsCreated.length <= 2, world.seen.web.leastReady, world.isWhole()],
        [true, true, 1, true],
      );
    }
  });
}

t.test('a drain that is abandoned gives its stand-in back after 60 seconds', async (t) => {
  const world = new World(noCordonSurge).addWorkload('web', closed);
  await world.evict();
  await world.wait(1);
  t.equal(await world.wait(100, () => world.isWhole()), 59);
});

t.test('an uncordon gives the extra pod back at once, in either mode', async (t) => {
  for (const scaler of [{}, TARGET]) {
    const world = new World().addWorkload('web', { ...closed, scaler });
    world.cordon('a');
    await world.wait(30);
    t.equal(world.ready('web'), 2);
    world.uncordon('a');
    t.ok((await world.wait(100, () => world.isWhole())) <= 5);
  }
});

t.test('a sibling whose readiness flaps causes one stand-in', async (t) => {
  const world = new World().addWorkload('web', { on: ['a', 'b', 'b'], budget: { minAvailable: 2 } });
  const sibling = world.pods().at(-1);
  world.cordon('a');
  await world.wait(200, (second) => {
    if (second % 10 === 0) world.kubernetes.setReady(sibling, second % 20 !== 0);
  });
  t.same([world.standInsCreated.length, !!world.api.get('Pod', sibling.metadata.name)], [1, true]);
});

t.test('pods that take 90 seconds to start are no fault', async (t) => {
  const world = new World().addWorkload('web', closed);
  world.seen.web.startSeconds = 90;
  const reasons = new Set();
  await world.wait(100, async (second) => {
    if (second > 0) reasons.add(world.condition().reason);
    return (await world.evict()) === 201;
  });
  t.same([...reasons], ['Surging']);
});
