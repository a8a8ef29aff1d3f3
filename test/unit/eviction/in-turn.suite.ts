// Where no extra pod is possible, pods go in turn. They take 20 seconds to start.
import t from 'tap';
import { apart } from '../../support/objects.js';
import { failedOpen, floor, limit, NO_SURGE, shop, times, warnings } from './scenes.js';

const on = ['a', 'b', 'c'];
const nodes = { a: 9, b: 9, c: 9, spare: 20 };

for (const [title, [web, annotations]] of Object.entries({
  "a StatefulSet under its namespace's floor": [{ kind: 'StatefulSet' }, floor(2)],
  'a StatefulSet with a floor of its own': [{ kind: 'StatefulSet', annotations: floor(2) }, {}],
  'a StatefulSet whose pods are slow to stop': [{ kind: 'StatefulSet', stopSeconds: 10 }, floor(2)],
  'a custom controller that has a scale subresource': [{ kind: 'Proxy' }, floor(2)],
})) {
  t.test(`${title} keeps it while its nodes are drained in turn`, async (t) => {
    const world = await shop({ web: { on, ...web } }, { nodes, annotations });
    for (const node of on) t.ok((await world.drain(node)) <= 35);
    t.same([world.seen.web.leastReady, world.seen.web.mostPods, warnings(world).length], [2, 3, 0]);
    t.equal(world.workload().metadata.generation, 1, 'it is never scaled');
    t.equal(world.scaler()?.status.protection, 'InTurn');
  });
}

t.test('a pod that returns under its old name is held again', async (t) => {
  const world = await shop({ web: { kind: 'StatefulSet', on: ['a', 'b'], startSeconds: 5 } });
  const evict = (name) => world.evict(world.api.get('Pod', name));
  t.equal(await evict('web-0'), 201);
  await world.wait(7);
  t.same([await evict('web-1'), await evict('web-0')], [201, 429]);
});

t.test('where the floor cannot be kept, one pod is away at a time, and an Event says so', async (t) => {
  const world = await shop({ web: { kind: 'StatefulSet', on, annotations: floor('100%') } }, { nodes });
  t.ok((await world.drain(on)) <= 50);
  t.equal(world.seen.web.leastReady, 2);
  t.match(world.events('FloorTooHigh')[0], {
    type: 'Warning',
    message: /\b3\b/,
    involvedObject: { kind: 'StatefulSet' },
  });
});

t.test("with maxSurge 0, the second pod waits for the first one's replacement", async (t) => {
  const world = await shop({ web: { on: times(2), ...NO_SURGE } });
  const seconds = await world.drain();
  t.ok(seconds >= 20 && seconds <= 24, `${seconds} seconds`);
  t.same([world.seen.web.leastReady, world.seen.web.mostPods], [1, 2]);
  t.equal(world.scaler().status.protection, 'InTurn');
});

t.test('a stand-in that a quota refuses ends no hold while a replacement is starting', async (t) => {
  for (const value of [1, '100%']) {
    const world = await shop({ web: { on: times(2), startSeconds: 40, annotations: floor(value) } });
    world.addQuota('pods', 2);
    t.ok((await world.drain()) <= 350);
    t.equal(world.seen.web.leastReady, 1, `a floor of ${value}`);
  }
});

t.test("with a pod on every node and no two on one, no hold lasts longer than a sibling's return", async (t) => {
  const world = await shop({ web: { on, pod: apart('web'), annotations: floor(2) } }, { nodes: { a: 9, b: 9, c: 9 } });
  for (const node of on) {
    const seconds = await world.drain(node);
    t.ok(seconds <= 24, `${node}: ${seconds} seconds`);
    world.uncordon(node);
  }
  await world.wait(120);
  t.same([world.seen.web.leastReady, world.isWhole()], [2, true]);
});

for (const [title, web] of Object.entries({
  'a StatefulSet': { kind: 'StatefulSet' },
  'a Recreate Deployment': { strategy: { type: 'Recreate' } },
})) {
  t.test(`the only pod of ${title} goes at once, and its scaler shows that it is unprotected`, async (t) => {
    const world = await shop({ web });
    t.equal(world.scaler()?.status.protection, 'None');
    t.equal(await world.drain(), 0);
    t.match(world.events('EvictionNotHeld'), { length: 1, 0: { type: 'Warning' } });
  });
}

t.test('the scaler of an ordinary Deployment shows that an extra pod protects it', async (t) => {
  t.equal((await shop({ web: {} })).scaler().status.protection, 'ExtraPod');
});

for (const inTurn of [false, true]) {
  const way = inTurn ? 'in turn' : 'together';

  t.test(`a sibling that has long been broken is waited for once by pods that are evicted ${way}`, async (t) => {
    const annotations = { ...floor(3), ...limit(200) };
    const world = await shop({ web: { on: [...times(3), 'b'], startSeconds: 10, annotations, ...NO_SURGE } });
    world.kubernetes.setReady(world.pods().at(-1), false);
    world.now += 3_600_000;
    const seconds = await world.drain('a', { inTurn });
    t.ok(seconds <= 240, `${seconds} seconds`);
  });

  t.test(`a replacement that has no room is waited for once by pods that are evicted ${way}`, async (t) => {
    const web = { on: times(4), annotations: { ...floor(3), ...limit(200) }, ...NO_SURGE };
    const world = await shop({ web }, { nodes: { a: 4 } });
    const seconds = await world.drain('a', { inTurn });
    t.ok(seconds <= 220, `${seconds} seconds`);
  });
}

for (const [title, [kind, fault, cause]] of Object.entries({
  'has no scale subresource': ['Relay', undefined, /scale/],
  'we may not read': ['Proxy', 403, /ClusterRole|aggregate-to-understudy/],
})) {
  t.test(`the pods of a custom controller that ${title} are not held, and an Event says why`, async (t) => {
    const world = await shop({ web: { kind, on: times(2) } });
    world.fault = ({ path }) => path.includes('/proxies') && fault;
    t.equal(await world.drain(), 0);
    t.match(world.events('EvictionNotHeld')[0], { type: 'Warning', message: cause });
    t.equal(await failedOpen(world), 0);
  });
}
