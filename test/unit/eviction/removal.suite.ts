// The two ways in which we remove a pod, and the eviction webhook's side of each.
import t from 'tap';
import { isHandedOver } from '../../../hooks/eviction/model/marks.js';
import { SPEC_CHANGE } from '../../../hooks/protocol/write-through.js';
import { TARGET } from '../../support/objects.js';
import { ago, budget, deployment, pod, replicaSet, scaler, stamp, standIn } from '../../support/observations.js';
import { liveService } from './live.js';

const open = (minAvailable = 1) => budget({ minAvailable }, { disruptionsAllowed: 1 });
const web = (replicas = 1) => [open(replicas), deployment({ replicas }), replicaSet(replicas)];
const listing = (phase, more) => ({
  standIns: [{ name: 's', uid: 'uid-s', replicaSet: 'web-v1', phase, since: ago(1), ...more }],
});
const starting = pod('new', 'Pending', { creationTimestamp: ago(1) });
const [ANNOUNCE, EVICT, HAND_OVER] = ['PATCH evictionautoscalers/web', 'POST pods/s/eviction', 'PATCH pods/s/status'];

async function release(status, pods, { attempts = { p0: 1 }, others = web(), ...options } = {}) {
  const object = scaler({}, attempts, status);
  const service = liveService([object, ...others, ...pods], options);
  const response = await service.hook('/eviction/release/sync', { object });
  return { ...service, response, writes: service.writes() };
}

t.test('a stand-in that nothing needs is announced, then evicted by its UID', async (t) => {
  const { writes, calls, scaler } = await release(listing('Releasing'), [pod('new'), standIn('s')]);
  t.same(writes, [ANNOUNCE, EVICT]);
  t.same(calls.at(-1).body.deleteOptions, { preconditions: { uid: 'uid-s' } });
  t.same(scaler().spec.removal, { time: ago(0), standIns: ['uid-s'] });
});

t.test("a budget's refusal is retried, and any other leads to a hand-over", async (t) => {
  const refused = (evictionStatus) => release(listing('Releasing'), [pod('new'), standIn('s')], { evictionStatus });
  t.match(await refused(429), { response: { resyncAfterSeconds: 2 }, writes: { length: 2 } });
  for (const status of [400, 403, 422, 451, 500])
    t.same((await refused(status)).writes, [ANNOUNCE, EVICT, HAND_OVER], `${status}`);
});

t.test('a surplus stand-in is handed over only if one more eviction is refused', async (t) => {
  const writes = async (evictionStatus) =>
    (await release(listing('HandingOver', { isSurplus: true }), [pod('new'), standIn('s')], { evictionStatus })).writes;
  t.same(await writes(201), [ANNOUNCE, EVICT]);
  t.same(await writes(429), [ANNOUNCE, EVICT, HAND_OVER]);
});

const posing = pod('s', 'Ready', { ownerReferences: [{ ...pod('s').metadata.ownerReferences[0], uid: 'uid-web' }] });
const unmarked = standIn('s', 'Ready', { labels: pod('s').metadata.labels });
const anothers = standIn('s', 'Ready', {
  ownerReferences: [{ ...standIn('s').metadata.ownerReferences[0], uid: 'other' }],
});
for (const [title, live] of Object.entries({
  'a namesake': standIn('s', 'Ready', { uid: 'another' }),
  "a ReplicaSet's pod": pod('s'),
  "a pod whose ReplicaSet has the scaler's UID": posing,
  'a pod that is not labelled as a stand-in': unmarked,
  "another scaler's stand-in": anothers,
})) {
  t.test(`${title} stays, whatever the status says`, async (t) => {
    t.same((await release(listing('Releasing'), [pod('new'), live])).writes, []);
  });
}

t.test('a request whose spec is out of date removes nothing', async (t) => {
  const object = scaler({}, { p0: 1 }, listing('Releasing'));
  const service = liveService([object, ...web(), pod('new'), standIn('s')]);
  service.api.patch(object, { spec: scaler({}, { new: 0 }).spec });
  await service.hook('/eviction/release/sync', { object });
  t.same([service.writes(), service.scaler().spec.removal], [[ANNOUNCE], undefined]);
});

t.test('the live pods decide what becomes of it', async (t) => {
  t.same(
    (await release(listing('Releasing'), [starting, standIn('s')])).writes,
    [ANNOUNCE, HAND_OVER],
    'the workload is short',
  );
  t.same(
    (await release(listing('HandingOver'), [pod('new'), standIn('s')])).writes,
    [ANNOUNCE, EVICT],
    'the replacement is Ready',
  );
  t.same((await release(listing('Releasing'), [pod('p0'), standIn('s')])).writes, [], 'a drain needs it again');
  const rollout = { others: [open(), deployment(), replicaSet(0)] };
  t.same((await release(listing('Releasing'), [standIn('s')], rollout)).writes, [], 'the budget needs it');
});

t.test('a hand-over sets the condition and takes the label off in one write', async (t) => {
  const handed = (await release(listing('HandingOver'), [starting, standIn('s')])).api.get('Pod', 's');
  t.same([isHandedOver(handed), handed.metadata.labels['controller-uid']], [true, undefined]);
});

t.test('between two pods that are both starting, the ReplicaSet is told to drop the newer', async (t) => {
  const sibling = pod('p1', 'Ready', { creationTimestamp: ago(100) });
  sibling.status.conditions[0].lastTransitionTime = ago(80);
  const at = (age) =>
    release(listing('HandingOver'), [sibling, starting, standIn('s', 'Pending', { creationTimestamp: ago(age) })], {
      others: web(2),
    });
  t.same((await at(24)).writes, [ANNOUNCE, 'PATCH pods/new/status', HAND_OVER]);
  t.same((await at(25)).writes, [], 'unless the stand-in is late, and may never start');
});

t.test('nothing is removed if an eviction was recorded meanwhile', async (t) => {
  const intercept = ({ method }, api) => {
    if (method === 'PATCH') api.patch(scaler(), { spec: scaler({}, { new: 0 }).spec });
  };
  const { writes, response } = await release(listing('Releasing'), [pod('new'), standIn('s')], { intercept });
  t.same([writes, response.resyncAfterSeconds], [[ANNOUNCE], 2]);
});

t.test('a stand-in whose records were wiped gets one back, so that it is not forgotten', async (t) => {
  const { records, writes } = await release(listing('Ready'), [pod('p0'), standIn('s')], { attempts: {} });
  t.same(writes, [ANNOUNCE]);
  t.match(records(), { 'cordon-uid-s': { replicaSet: 'web-v1', keepSeconds: 0 } });
});

t.test('an eviction does not rely on a stand-in that is on its way out', async (t) => {
  async function isAllowed(spec, extra = standIn('s')) {
    return (await liveService([scaler(spec, {}, listing('Ready')), ...web(), pod('p0'), extra]).evict()).allowed;
  }
  t.equal(await isAllowed({}), true);
  t.equal(await isAllowed({ removal: { time: ago(9), standIns: ['uid-s'] } }), false);
  t.equal(await isAllowed({ removal: { time: ago(10), standIns: ['uid-s'] } }), true, 'an announcement expires');
  t.equal(await isAllowed({}, pod('s')), false, 'adopted, with one pod yet to be dropped');

  const orphan = standIn('s', 'Ready', { ownerReferences: [] });
  const objects = [
    scaler({}, {}, listing('Ready')),
    budget({ minAvailable: 1 }, { disruptionsAllowed: 1 }),
    deployment({ replicas: 2 }),
    replicaSet(1),
  ];
  t.equal(
    (await liveService([...objects, pod('p0'), orphan]).evict()).allowed,
    false,
    'handed over, and not yet adopted',
  );
});

const raised = deployment({ replicas: 2 }, stamp(1, 2));
const ordinal = (name, state) =>
  pod(name, state, {
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'web', uid: 'set', controller: true }],
  });

async function lower(stored, pods, { workload = raised, dryRun, ...options } = {}) {
  const service = liveService([stored, open(), workload, ...pods], options);
  const change = JSON.stringify({ resourceVersion: '1', round: 0, change: { baseline: 1, replicas: 1 } });
  const object = { ...workload, metadata: { ...workload.metadata, annotations: { [SPEC_CHANGE]: change } } };
  const { patch } = await service.admit('replicas', { operation: 'UPDATE', object, oldObject: workload, dryRun });
  return { ...service, isLowered: patch?.[0].value === 1 };
}

t.test('a scale-down is announced first, and evictions then do not rely on the extra replica', async (t) => {
  const service = await lower(scaler(TARGET, { gone: 60 }), [pod('p0'), pod('p1')]);
  t.same([service.isLowered, service.scaler().spec.removal.replicas], [true, 1]);
  t.match(await service.evict(), { allowed: false, status: { code: 429 } });
});

t.test('a scale-down waits', async (t) => {
  const admitted = (podName, seconds) => {
    const stored = scaler({ ...TARGET, cooldownSeconds: 1 }, { [podName]: seconds });
    stored.spec.evictions[`uid-${podName}`].admittedTime = ago(seconds);
    return stored;
  };
  const both = [pod('p0'), pod('p1')];
  t.equal((await lower(admitted('p0', 20), both)).isLowered, false, 'for an admitted pod to go');
  t.equal((await lower(admitted('gone', 2), both)).isLowered, false, "for the workload's controller to see it go");
  t.equal((await lower(admitted('gone', 3), both)).isLowered, true);
  t.equal((await lower(scaler(TARGET, { p0: 1 }), both)).isLowered, false, 'while it could delete a displaced pod');

  const intercept = ({ method }, api) => {
    if (method === 'PATCH') api.patch(scaler(), { spec: admitted('p0', 0).spec });
  };
  t.equal(
    (await lower(scaler(TARGET, { gone: 60 }), both, { intercept })).isLowered,
    false,
    'if an eviction came meanwhile',
  );

  const set = { workload: { ...raised, kind: 'StatefulSet' } };
  const stored = scaler({ ...TARGET, targetKind: 'statefulset' }, { gone: 60 });
  t.equal(
    (await lower(stored, [ordinal('web-0', 'Unready'), ordinal('web-1', 'Ready')], set)).isLowered,
    false,
    'for a StatefulSet’s lower ordinals',
  );
});

t.test("an eviction does not rely on a StatefulSet's ordinal that is being removed", async (t) => {
  const set = { ...deployment({ replicas: 3 }, stamp(2, 3)), kind: 'StatefulSet' };
  const stored = scaler({ ...TARGET, targetKind: 'statefulset', removal: { time: ago(0), replicas: 2 } });
  const pods = [ordinal('web-0', 'Unready'), ordinal('web-1', 'Ready'), ordinal('web-2', 'Ready')];
  t.equal((await liveService([stored, open(), set, ...pods]).evict({ name: 'web-1' })).allowed, false);
});

t.test('an announcement is renewed before it expires, and keeps the others that are under way', async (t) => {
  async function removalAfter(removal) {
    const object = scaler({ removal }, { p0: 1 }, listing('Releasing'));
    const service = liveService([object, ...web(), pod('new'), standIn('s')]);
    await service.hook('/eviction/release/sync', { object });
    return service.scaler().spec.removal;
  }
  t.equal((await removalAfter({ time: ago(1), standIns: ['uid-s'] })).time, ago(1));
  t.equal((await removalAfter({ time: ago(2), standIns: ['uid-s'] })).time, ago(0));
  t.same(await removalAfter({ time: ago(3), standIns: ['other'], replicas: 1 }), {
    time: ago(0),
    standIns: ['uid-s', 'other'],
    replicas: 1,
  });
});

t.test('a stand-in keeps its label until it is handed over', async (t) => {
  t.same(await liveService([]).hook('/eviction/hand-over/sync', { object: standIn('s') }), {});
});

t.test('an eviction does not rely on a stand-in whose own eviction was just let through', async (t) => {
  const service = liveService([scaler({}, {}, listing('Ready')), ...web(), pod('p0'), standIn('s')]);
  t.same([(await service.evict({ name: 's' })).allowed, (await service.evict()).allowed], [true, false]);
});

t.test("a rollout's surplus pod is relied on only if the rollout is paused", async (t) => {
  const isAllowed = async (paused) =>
    (
      await liveService([
        scaler({ minAvailable: 1 }),
        deployment({ paused }),
        replicaSet(),
        pod('p0'),
        pod('p1', 'Ready', { hash: 'v2' }),
      ]).evict()
    ).allowed;
  t.same([await isAllowed(false), await isAllowed(true)], [false, true]);
});

t.test('with no extra pod in play, the budget alone judges, even if a floor applies too', async (t) => {
  const objects = [
    scaler({ minAvailable: 1 }),
    open(2),
    deployment({ replicas: 2 }),
    replicaSet(2),
    pod('p0'),
    pod('p1'),
  ];
  t.equal((await liveService(objects).evict()).allowed, true);
});

t.test('a dry run of a scale-down announces nothing', async (t) => {
  t.same((await lower(scaler(TARGET, { gone: 60 }), [pod('p0'), pod('p1')], { dryRun: true })).writes(), []);
});
