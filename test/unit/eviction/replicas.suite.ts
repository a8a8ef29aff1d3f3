import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { eviction } from '../../../hooks/eviction/feature.js';
import { surgeName } from '../../../hooks/eviction/model/baseline.js';
import { SPEC_CHANGE } from '../../../hooks/protocol/write-through.js';
import { SURGE_GROUP } from '../../../schemas/eviction.js';
import {
  ago,
  budget,
  deployment,
  grouped,
  pod,
  scaler,
  stamp,
  surge,
  syncRequest,
} from '../../support/observations.js';
import { TARGET } from '../../support/objects.js';
import { testService } from '../../support/service.js';
import { merged } from './world/api.js';

const service = testService([eviction], {
  api: ({ path }) => (path.includes('/evictionautoscalers?') ? { body: { items: [] } } : undefined),
});
const sync = (parent, list, version = 'v2') => service.hook('/eviction/sync', syncRequest(parent, list, version));
const replicasIn = ({ children }) => children.find(({ kind }) => kind === 'ReplicaSurge')?.spec.replicas;
const reasonOf = ({ status }) => status.conditions[0].reason;
const pods = (count) => Array.from({ length: count }, (_, index) => pod(`p${index}`));
const scaling = { ...TARGET, surgeMode: 'Replicas' };

t.test('both hook versions get the same answer', async (t) => {
  const observed = [scaler(TARGET, { p0: 10 }), [budget(), deployment(), pod('p0')]];
  const answer = await sync(...observed);
  t.same(await sync(...observed, 'v1'), answer);
  t.match(answer, { children: [{ metadata: { name: 'deployment-web' }, spec: { baseline: 1, replicas: 2 } }] });
  t.match(answer.status, { minReplicas: 1, desiredReplicas: 2, deploymentGeneration: 1, lastEviction: undefined });
  t.equal(answer.resyncAfterSeconds, 50, "the resync is at exactly the cooldown's end");
  t.same(
    service.calls.filter(({ path }) => !path.endsWith('/events')),
    [],
    'and only Events are written',
  );
});

t.test('it surges by the need, up to the cap', async (t) => {
  const displaced = { p0: 1, p1: 1, p2: 1 };
  for (const [minAvailable, maxSurge, expected] of [
    [10, undefined, 13],
    [9, undefined, 12],
    [7, undefined, undefined],
    [10, 2, 12],
    [10, '2', 12],
    [10, '11%', 12],
  ]) {
    const answer = await sync(scaler({ ...TARGET, maxSurge }, displaced), [
      budget({ minAvailable }),
      deployment({ replicas: 10 }),
      ...pods(10),
    ]);
    t.equal(replicasIn(answer), expected, `minAvailable ${minAvailable}, maxSurge ${maxSurge}`);
  }
});

t.test('with no pods in the request, a closed budget surges by the cap and an open one is handled', async (t) => {
  const parent = scaler({ ...TARGET, lastEviction: { podName: 'any', evictionTime: ago(1) } });
  const target = deployment({ replicas: 5, strategy: { rollingUpdate: { maxSurge: '50%' } } });
  t.equal(replicasIn(await sync(parent, [budget({ minAvailable: 5 }), target])), 8);
  const open = await sync(parent, [budget({ minAvailable: 4 }, { disruptionsAllowed: 1 }), target]);
  t.same([open.children, open.status.lastEviction, open.resyncAfterSeconds], [[], parent.spec.lastEviction, undefined]);
});

t.test('a lastEviction with no record displaces the pod that it names', async (t) => {
  const parent = scaler({ ...TARGET, maxSurge: 3, lastEviction: { podName: 'p1', evictionTime: ago(1) } });
  t.equal(replicasIn(await sync(parent, [budget({ minAvailable: 3 }), deployment({ replicas: 3 }), ...pods(3)])), 4);
});

t.test('pods that it already added count against the need', async (t) => {
  const raised = [
    budget({ minAvailable: 2 }),
    deployment({ replicas: 3 }, stamp(2, 3)),
    surge(2, 3),
    ...pods(2),
    pod('new', 'Pending'),
  ];
  t.equal(replicasIn(await sync(scaler({ ...TARGET, maxSurge: 5 }, { p0: 1 }), raised)), 3);
  t.equal(replicasIn(await sync(scaler({ ...TARGET, maxSurge: 5 }, { p0: 1, p1: 1 }), raised)), 4);
});

t.test('it holds until the cooldown ends, then returns and marks the eviction handled', async (t) => {
  const raised = [budget(), deployment({ replicas: 2 }, stamp(1, 2)), surge(1, 2), ...pods(2)];
  t.match(await sync(scaler(TARGET, { gone: 59 }), raised), {
    children: [{ spec: { replicas: 2 } }],
    resyncAfterSeconds: 1,
  });
  const parent = scaler(TARGET, { gone: 60 });
  const { children, status } = await sync(parent, raised);
  t.same([children, status.lastEviction, status.desiredReplicas], [[], parent.spec.lastEviction, 1]);
});

t.test("someone else's count is the new baseline, and a pending eviction is not lost", async (t) => {
  const answer = await sync(scaler(TARGET, { p0: 1 }), [
    budget({ minAvailable: 4 }),
    deployment({ replicas: 4 }, stamp(2, 3)),
    surge(2, 3),
    ...pods(4),
  ]);
  t.match(answer, { children: [{ spec: { baseline: 4, replicas: 5 } }], status: { minReplicas: 4 } });
});

t.test('after a reset, Replicas mode waits one cooldown and tries again', async (t) => {
  const reset = [budget(), deployment({}, stamp(1, 2)), surge(1, 2), pod('p0')];
  const first = await sync(scaler(scaling, { p0: 1 }), reset);
  t.match(
    first,
    { children: [{ spec: { replicas: 2 } }], status: { lastResetTime: ago(0), desiredReplicas: 1 } },
    'the evidence stays',
  );
  const second = await sync(scaler(scaling, { p0: 1 }, first.status), reset);
  t.same([second.children, reasonOf(second)], [[], 'ReplicasReset']);
  t.equal(
    replicasIn(await sync(scaler(scaling, { p0: 1 }, { lastResetTime: ago(60) }), [budget(), deployment(), pod('p0')])),
    2,
  );
});

t.test('under a relative budget, it adds the fewest replicas that open it, or none', async (t) => {
  for (const [spec, replicas, maxSurge, expected] of [
    [{ minAvailable: '50%' }, 1, 5, 2],
    [{ minAvailable: '80%' }, 3, 5, 5],
    [{ minAvailable: '80%' }, 3, 1, undefined],
    [{ minAvailable: '100%' }, 2, 50, undefined],
    [{ maxUnavailable: 0 }, 2, 50, undefined],
  ]) {
    const answer = await sync(scaler({ ...scaling, maxSurge }, { p0: 1 }), [
      budget(spec),
      deployment({ replicas }),
      ...pods(replicas),
    ]);
    t.same([replicasIn(answer), reasonOf(answer)], [expected, expected ? 'Surging' : 'ScalingCannotOpenBudget']);
  }
});

t.test("a tenant's huge maxSurge gives the same answer, and nothing counts up to it", async (t) => {
  const huge = deployment({ replicas: 3, strategy: { rollingUpdate: { maxSurge: 2_000_000_000 } } });
  const answerUnder = (spec) => sync(scaler(scaling, { p0: 1 }), [budget(spec), huge, ...pods(3)]);
  t.equal(replicasIn(await answerUnder({ minAvailable: '80%' })), 5);
  t.equal(reasonOf(await answerUnder({ minAvailable: '100%' })), 'ScalingCannotOpenBudget');
});

t.test('a StatefulSet keeps its extra ordinal until the replacement is Ready', async (t) => {
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'web', uid: 'uid-web', controller: true },
  ];
  const observe = (state) => [
    budget(),
    { ...deployment({ replicas: 2 }, stamp(1, 2)), kind: 'StatefulSet' },
    surge(1, 2, 'statefulset-web'),
    pod('web-0', state, { ownerReferences }),
    pod('web-1', 'Ready', { ownerReferences }),
  ];
  const parent = scaler({ ...TARGET, targetKind: 'statefulset' }, { gone: 61 });
  t.equal(replicasIn(await sync(parent, observe('Unready'))), 2);
  t.equal(replicasIn(await sync(parent, observe('Ready'))), undefined);
});

t.test("another workload's pod does not scale the target", async (t) => {
  const shared = budget({ minAvailable: 2, selector: {} });
  const answer = await sync(scaler(scaling, { other: 1 }), [
    shared,
    deployment(),
    pod('p0'),
    pod('other', 'Ready', { app: 'api' }),
  ]);
  t.same([answer.children, reasonOf(answer)], [[], 'NotTargetsPod']);
});

t.test('a namesake in another namespace is not the target', async (t) => {
  t.equal(reasonOf(await sync(scaler(TARGET), [budget(), deployment({}, { namespace: 'bank' })])), 'MissingTarget');
});

t.test('the longest names still give distinct, valid ReplicaSurge names', async (t) => {
  const [a, b] = ['a', 'b'].map((last) => surgeName('Deployment', 'x'.repeat(252) + last));
  t.not(a, b);
  t.equal(a.length, 253);
});

t.test('write-through', async (t) => {
  const decorate = (object, ...surges) =>
    service.hook('/eviction/replicas/sync', { object, related: { [SURGE_GROUP]: {}, ...grouped(surges) } });
  const changed = (map, changes) =>
    Object.fromEntries(Object.entries({ ...map, ...changes }).filter(([, value]) => value !== null));
  function written(object, { labels, annotations }) {
    const { metadata } = object;
    return {
      ...object,
      metadata: {
        ...metadata,
        labels: changed(metadata.labels, labels),
        annotations: changed(metadata.annotations, annotations),
      },
    };
  }
  async function admitted(object, oldObject) {
    const { patch = [] } = await service.admit('replicas', { operation: 'UPDATE', object, oldObject });
    return jsonPatch.applyPatch(object, patch, true, false).newDocument;
  }
  const round = async (object, ...surges) => admitted(written(object, await decorate(object, ...surges)), object);

  const raised = await round(deployment(), surge(1, 2));
  t.same(
    [raised.spec.replicas, raised.metadata.labels, raised.metadata.annotations],
    [2, stamp(1, 2).labels, { evictionSurgeReplicas: '2' }],
  );
  t.same(await round(raised, surge(1, 2)), raised, 'a second pass changes nothing');
  t.match(
    await round(raised, surge(1, 3)),
    { spec: { replicas: 3 }, metadata: stamp(1, 3) },
    'growing keeps the baseline',
  );
  const restored = await round(raised);
  t.same([restored.spec.replicas, restored.metadata.labels, restored.metadata.annotations], [1, {}, {}]);

  const scaled = { ...raised, spec: { replicas: 10 } };
  t.equal((await round(scaled)).spec.replicas, 10, "a person's count stays when the surge goes");
  t.equal((await round(scaled, surge(1, 2))).spec.replicas, 10, 'and while a stale one remains');
  t.equal((await round({ ...raised, spec: { replicas: 1 } }, surge(1, 2))).spec.replicas, 1, 'a reset is not fought');
  t.equal((await round(deployment({ replicas: 0 }), surge(0, 1))).spec.replicas, 0, 'zero is never woken');
  t.same(
    await service.hook('/eviction/replicas/sync', { object: raised }),
    {},
    'with no view of surges, nothing changes',
  );

  const missed = written(deployment({}, { resourceVersion: '2' }), await decorate(deployment(), surge(1, 2)));
  t.equal((await admitted(missed, missed)).spec.replicas, 1, 'a request for another version does nothing');
  t.equal(
    (await decorate(missed, surge(1, 2))).annotations[SPEC_CHANGE],
    missed.metadata.annotations[SPEC_CHANGE],
    'a missed request is not rewritten at once',
  );
  service.time.now += 5000;
  t.equal((await round(missed, surge(1, 2))).spec.replicas, 2, 'but in the next round');
});

t.test('a pod that is displaced while the target is on its way down keeps it raised', async (t) => {
  const lowering = [budget(), deployment({ replicas: 2 }, stamp(1, 2)), ...pods(2)];
  t.equal(replicasIn(await sync(scaler(TARGET, { p0: 1 }), lowering)), 2);
});

t.test('the end of our own last surge is no reset, however late it comes', async (t) => {
  const [raised, lowered] = [deployment({ replicas: 2 }, stamp(1, 2)), deployment()];
  const stored = (spec, generation) => merged(surge(1, 2), { metadata: { generation }, spec });

  /** Syncs once for each view of the target, with the ReplicaSurge that the last sync gave. */
  async function isResetAfter(views, child) {
    let answer;
    for (const target of views) {
      answer = await sync(scaler(scaling, { p0: 1 }), [budget(), target, pod('p0'), ...(child ? [child] : [])]);
      const [{ spec }] = answer.children;
      const hasChanged = JSON.stringify(spec) !== JSON.stringify(child?.spec);
      child = stored(spec, (child?.metadata.generation ?? 0) + Number(hasChanged));
    }
    return !!answer.status.lastResetTime;
  }
  t.equal(await isResetAfter([raised, lowered]), false);
  t.equal(await isResetAfter([raised, raised, raised, lowered, lowered]), false);
  t.equal(
    await isResetAfter([raised, lowered], stored({ applied: true }, 1)),
    false,
    'nor if a server-side apply has brought the deleted ReplicaSurge back',
  );
  t.equal(await isResetAfter([lowered, raised, lowered]), true, 'a replacement by another writer is one');
  t.equal(await isResetAfter([raised, lowered, raised, lowered]), true, 'also in the surge that follows');
});

t.test('a workload at 0 replicas is never woken, and that is no fault', async (t) => {
  const parent = scaler({ ...TARGET, maxSurge: 1, lastEviction: { podName: 'any', evictionTime: ago(1) } });
  const { children, status } = await sync(parent, [budget({ minAvailable: '50%' }), deployment({ replicas: 0 })]);
  t.same([children, status.conditions[0].status], [[], 'True']);
});
