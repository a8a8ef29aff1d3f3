// Random steps in the model cluster. Caches are stale and out of order, and the service's API calls interleave.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { controllerOf, isLive, isReady } from '../../../hooks/kube/pods.js';
import { isStandIn, TARGET } from '../../support/objects.js';
import { seeded } from '../../support/random.js';
import { floor as floorOf, limit, NO_SURGE, SAFE_ROLLOUT } from './scenes.js';
import { Witness } from './witness.js';
import { flakyApi, shuffler } from './world/chance.js';
import { World } from './world/world.js';

const OPTIONS = { seed: Number(process.env.SEED ?? 20260101), numRuns: 100 * Number(process.env.ROUNDS ?? 1) };

/** `promised` is how many pods must stay Ready. */
const GOALS = [
  (replicas) => ({ budget: { minAvailable: replicas }, promised: replicas }),
  (replicas) => ({ budget: { minAvailable: '80%' }, promised: Math.ceil((replicas * 4) / 5) }),
  (replicas) => ({ budget: { maxUnavailable: 0 }, promised: replicas }),
  (replicas) => ({ budget: { maxUnavailable: 1 }, promised: replicas - 1 }),
  () => ({ floor: 1, promised: 1 }),
  (replicas) => ({ floor: '100%', promised: replicas }),
  (replicas) => ({ budget: { maxUnavailable: 2 }, floor: '100%', promised: replicas }),
];

const setUps = fc
  .tuple(
    fc.integer({ min: 1, max: 5 }),
    fc.constantFrom(...GOALS),
    fc.integer({ min: 1, max: 3 }),
    fc.constantFrom('Auto', 'Replicas', 'StandIn', 'StandIn'),
    fc.nat(),
  )
  .map(([replicas, goal, maxSurge, surgeMode, seed]) => ({ replicas, ...goal(replicas), maxSurge, surgeMode, seed }));

/** Workloads of every kind whose scalers are generated, with an API server that may fail. */
const generatedSetUps = fc
  .tuple(
    fc.integer({ min: 1, max: 5 }),
    fc.constantFrom(...GOALS),
    fc.constantFrom(SAFE_ROLLOUT, SAFE_ROLLOUT, SAFE_ROLLOUT, NO_SURGE, { kind: 'StatefulSet' }, { kind: 'Proxy' }),
    fc.constantFrom(0, 0.05, 0.2),
    fc.nat(),
  )
  .map(([replicas, goal, shape, errorRate, seed]) => {
    const { budget, floor, promised } = goal(replicas);
    // With no extra pod, a floor lets one pod be away.
    const most = floor && shape !== SAFE_ROLLOUT ? replicas - 1 : replicas;
    return { replicas, budget, floor, promised: Math.min(promised, most), shape, errorRate, seed };
  });

// Ages are drawn afresh for every step, so observations are not only stale but out of order.
const age = fc.oneof(fc.constant(0), fc.nat(6));
const ages = fc.record({
  EvictionAutoScaler: age,
  Pod: age,
  Deployment: age,
  ReplicaSet: age,
  StatefulSet: age,
  ReplicaSurge: age,
  PodDisruptionBudget: age,
});
const picks = fc.array(fc.nat(9), { minLength: 1, maxLength: 3 });
const steps = [
  { weight: 5, arbitrary: fc.tuple(fc.constant('hooks'), ages) },
  { weight: 2, arbitrary: fc.tuple(fc.constant('evict'), picks) },
  { weight: 2, arbitrary: fc.tuple(fc.constant('race'), picks) },
  { weight: 3, arbitrary: fc.tuple(fc.constantFrom('ready', 'ready', 'ready', 'unschedulable', 'fail'), picks) },
  { weight: 1, arbitrary: fc.tuple(fc.constant('startWhileEvicted'), picks) },
  { weight: 3, arbitrary: fc.tuple(fc.constant('reconcile')) },
  { weight: 2, arbitrary: fc.tuple(fc.constant('wait'), fc.constantFrom(1, 1, 4, 10, 61)) },
];
const upgradeSteps = [{ weight: 1, arbitrary: fc.tuple(fc.constantFrom('rollOut', 'restart', 'cordon'), picks) }];
const scriptsOf = (choices) => fc.array(fc.oneof(...choices), { minLength: 20, maxLength: 80, size: 'max' });

function worldFor({ replicas, budget, floor, maxSurge, surgeMode, shape, errorRate, seed }, random) {
  // Under a short limit, holds expire within a script.
  const world = new World({ pause: shuffler(random) }).annotate('Namespace', 'shop', limit(seed % 2 ? 4 : 300));
  const workload = { on: Array(replicas).fill('a'), budget };
  if (!shape)
    return world.addWorkload('web', { ...workload, scaler: { ...TARGET, surgeMode, maxSurge, minAvailable: floor } });

  world.fault = flakyApi(random, errorRate);
  const optIn = { 'eviction-autoscaler.azure.com/enable': 'true' };
  return world
    .annotate('Namespace', 'shop', floor ? floorOf(floor) : optIn)
    .addWorkload('web', { ...workload, ...shape, scaler: null });
}

async function play(setUp, script, onSync) {
  const random = seeded(setUp.seed);
  const world = worldFor(setUp, random);
  const witness = new Witness(world);
  const { api, kubernetes, pause } = world;
  const setUpChanges = Object.fromEntries(
    Object.entries(api.histories).map(([kind, history]) => [kind, history.length]),
  );

  const pick = (indexes, test) => {
    const pods = world.pods().filter(test);
    return [...new Set(indexes.flatMap((index) => pods[index % pods.length] ?? []))];
  };
  const isPending = (pod) => pod.status.phase === 'Pending';
  const STEPS = {
    async hooks(ages = {}) {
      const changesOf = (kind) => Math.min(ages[kind] ?? 0, api.histories[kind].length - setUpChanges[kind]);
      for (const sync of await world.runHooks((kind) => api.listBefore(kind, { changes: changesOf(kind) })))
        onSync(sync, world);
    },
    evict: (indexes) => Promise.all(pick(indexes, isReady).map(world.evict)),
    ready(indexes) {
      for (const pod of pick(indexes, isPending)) {
        kubernetes.bind(pod, 'b');
        kubernetes.setReady(pod, true);
      }
    },
    unschedulable(indexes) {
      const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
      for (const pod of pick(indexes, isPending)) api.patch(pod, { status: { conditions } });
    },
    fail(indexes) {
      const isOurs = (pod) => controllerOf(pod)?.kind === 'EvictionAutoScaler';
      for (const pod of pick(indexes, (one) => isPending(one) && isOurs(one)))
        api.patch(pod, { status: { phase: 'Failed' } });
    },
    reconcile: () => kubernetes.reconcile(),
    rollOut: () => setUp.shape === SAFE_ROLLOUT && world.rollOut(),
    restart: ([index]) => world.restart(index % 2),
    cordon: ([index]) => (index % 3 ? world.cordon('a') : world.uncordon('a')),
    wait: (seconds) => (world.now += seconds * 1000),
    /** A removal of ours meets pods that become Ready, and evictions. */
    race: (indexes) =>
      Promise.all([STEPS.hooks(), ...['ready', 'evict', 'reconcile'].map((step) => later(() => STEPS[step](indexes)))]),
    /** Pods become Ready while they are being evicted, and so are their siblings. */
    startWhileEvicted(indexes) {
      const evictions = world.pods().map((pod) => later(() => world.evict(pod)));
      return Promise.all([later(() => STEPS.ready(indexes)), ...evictions]);
    },
  };
  async function later(action) {
    for (let pauses = random() * 12; pauses > 1; pauses--) await pause();
    await action();
    kubernetes.updateBudgets();
  }
  for (const [step, argument] of script) {
    await STEPS[step](argument);
    kubernetes.updateBudgets();
  }
  return { world, witness };
}

const reached = { readyStandIns: 0, adoptions: 0, holds: 0, expiries: 0, raises: 0 };

/** The properties, checked on the same runs. */
const CHECKS = {
  'it never asks for more than the cap': {
    onSync({ response }, setUp) {
      if (setUp.shape) return;
      const { minReplicas, desiredReplicas, standIns = [] } = response.status;
      const raise = response.children.find(({ kind }) => kind === 'ReplicaSurge')?.spec;
      assert.equal(minReplicas, setUp.replicas);
      if (raise) assert.ok(raise.replicas <= setUp.replicas + setUp.maxSurge);
      if (standIns.some(({ phase }) => phase === 'Creating'))
        assert.ok(desiredReplicas - minReplicas <= setUp.maxSurge);
      reached.raises += Number(!!raise);
    },
  },

  "a user's object is never a child": {
    onSync({ request, response }) {
      const theirs = Object.values(request.related['Pod.v1'] ?? {}).filter(
        (pod) => controllerOf(pod)?.kind !== 'EvictionAutoScaler',
      );
      for (const { kind, metadata } of response.children)
        assert.ok(
          kind === 'ReplicaSurge' || (kind === 'Pod' && theirs.every((pod) => pod.metadata.name !== metadata.name)),
        );
    },
  },

  'it never lets go of a Ready stand-in that the budget or the floor needs': {
    onSync({ request, response }, setUp) {
      if (setUp.shape) return;
      const ready = Object.values(request.related['Pod.v1'] ?? {}).filter(isReady);
      const released = (response.status.standIns ?? [])
        .filter(({ phase }) => phase === 'Releasing')
        .map(({ name }) => name);
      const left = ready.filter((pod) => !released.includes(pod.metadata.name));
      assert.ok(left.length >= Math.min(setUp.promised, ready.length));
      reached.readyStandIns += Number(ready.some(isStandIn));
      reached.adoptions += Number(!!response.status.standIns?.some(({ phase }) => phase === 'HandingOver'));
    },
  },

  'Ready pods never fall below the budget or the floor, but for each pod that an Event says was let go': {
    async atEnd({ world, witness }, setUp) {
      // The service does not wait for its Events.
      await nextTurn();
      assert.deepEqual(witness.unexplainedDips('web', setUp.promised), []);
      if (!setUp.floor) assert.equal(world.events('EvictionNotHeld').length, 0);
      reached.holds += Number(world.events('EvictionHeld').length > 0);
      reached.expiries += Number(world.events('HoldExpired').length > 0);
    },
  },

  'it always settles: its own pods only, the baseline, and the same answer twice': {
    async atEnd({ world }, setUp) {
      world.seen.web.startSeconds = 0;
      world.fault = () => undefined;
      world.uncordon('a');
      // A periodic evictor's stand-in is kept for longer than the cooldown.
      for (let round = 0; round < 8; round++, world.now += round === 1 ? 1_500_000 : 31_000) await world.settle();
      assert.deepEqual([world.api.list('Pod').filter(isLive).length, world.isWhole()], [setUp.replicas, true]);
      // A custom controller may have no scaler until its first eviction.
      if (!world.scaler()) return;
      const [{ response }] = await world.runHooks(world.api.list);
      world.now += 1000;
      assert.deepEqual((await world.runHooks(world.api.list))[0].response, response);
      assert.deepEqual([response.children, response.resyncAfterSeconds], [[], undefined]);
      assert.deepEqual(response.status.lastEviction, world.scaler().spec.lastEviction);
    },
  },
};

async function checkAll(setUp, script) {
  const blame = (title, check) => {
    try {
      return check();
    } catch (cause) {
      throw new Error(`not true: ${title}: ${cause.message}`, { cause });
    }
  };
  const checks = Object.entries(CHECKS);
  const run = await play(setUp, script, (sync) => {
    for (const [title, check] of checks) blame(title, () => check.onSync?.(sync, setUp));
  });
  for (const [title, check] of checks)
    await check
      .atEnd?.(run, setUp)
      .catch((cause) => Promise.reject(new Error(`not true: ${title}: ${cause.message}`, { cause })));
}

const reportOn = (...inputs) =>
  fc.assert(fc.asyncProperty(...inputs, checkAll), { ...OPTIONS, includeErrorInReport: true }).catch(String);
const reports = {
  'with a written scaler': await reportOn(setUps, scriptsOf(steps)),
  'with a generated scaler': await reportOn(generatedSetUps, scriptsOf([...steps, ...upgradeSteps])),
};

// Loaded only now, because tap tracks every promise, which makes the runs much slower.
const { default: t } = await import('tap');
for (const [title, report] of Object.entries(reports))
  t.equal(report, undefined, `${title}: ${Object.keys(CHECKS).join('; ')}`);
for (const [state, count] of Object.entries(reached))
  t.ok(count > OPTIONS.numRuns / 20, `the scripts reached ${state} ${count} times`);
