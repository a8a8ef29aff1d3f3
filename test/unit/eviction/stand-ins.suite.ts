import t from 'tap';
import { eviction } from '../../../hooks/eviction/feature.js';
import {
  ago,
  budget,
  deployment,
  pod,
  replicaSet,
  scaler,
  stamp,
  standIn,
  surge,
  syncRequest,
} from '../../support/observations.js';
import { TARGET } from '../../support/objects.js';
import { testService } from '../../support/service.js';
import { liveService } from './live.js';

const service = testService([eviction]);
const sync = (parent, list) => service.hook('/eviction/sync', syncRequest(parent, list));
const phases = ({ status }) => (status.standIns ?? []).map(({ phase }) => phase);
const web = (replicas = 1) => [budget({ minAvailable: replicas }), deployment({ replicas }), replicaSet(replicas)];

t.test("a stand-in is the ReplicaSet's template with our marks, under a name that does not change", async (t) => {
  const observed = [scaler({}, { p0: 1 }), [...web(), pod('p0')]];
  const { children } = await sync(...observed);
  t.strictSame(children[0].spec, replicaSet().spec.template.spec);
  t.match(children, [
    {
      metadata: {
        name: /^web-v1-[b-z2-9]{5}$/,
        labels: { app: 'web', 'pod-template-hash': 'v1', 'understudy.internal/stand-in-for': 'uid-web-v1' },
        annotations: { 'controller.kubernetes.io/pod-deletion-cost': '-1' },
      },
    },
  ]);
  t.same((await sync(...observed)).children, children);

  const namesake = pod(children[0].metadata.name, 'Ready', { deletionTimestamp: ago(0) });
  t.not((await sync(observed[0], [...observed[1], namesake])).children[0].metadata.name, namesake.metadata.name);
});

t.test('a name is not used again while the budget still notes its eviction', async (t) => {
  const observed = [deployment(), replicaSet(), pod('p0')];
  const [{ metadata }] = (await sync(scaler({}, { p0: 1 }), [budget(), ...observed])).children;
  const noting = budget({ minAvailable: 1 }, { disruptedPods: { [metadata.name]: ago(1) } });
  t.not((await sync(scaler({}, { p0: 1 }), [noting, ...observed])).children[0].metadata.name, metadata.name);
});

t.test(
  'nor after its pod has gone, and not even a vanishing pod changes the name of one that is on its way',
  async (t) => {
    const first = await sync(scaler({}, { p0: 1 }), [...web(), pod('p0')]);
    const adopted = pod(first.children[0].metadata.name);
    const { status } = await sync(scaler({}, { p0: 1 }, first.status), [...web(), adopted]);
    const nameBeside = async (...pods) =>
      (await sync(scaler({}, { p1: 1 }, status), [...web(), pod('p1'), ...pods])).children[0].metadata.name;
    t.not(await nameBeside(), adopted.metadata.name);
    t.equal(
      await nameBeside(),
      await nameBeside({ ...adopted, metadata: { ...adopted.metadata, deletionTimestamp: ago(0) } }),
    );
  },
);

t.test(
  'a stand-in that is among the related pods but not yet among the children is counted, and not sent back',
  async (t) => {
    const request = syncRequest(scaler({ maxSurge: 5 }, { p0: 1 }), [...web(), pod('p0'), standIn('s', 'Pending')]);
    const answer = await service.hook('/eviction/sync', { ...request, children: {} });
    t.same([answer.children, phases(answer)], [[], ['Starting']]);
  },
);

const releasing = (seconds) => ({
  standIns: [{ name: 's', uid: 'uid-s', replicaSet: 'web-v1', phase: 'Releasing', since: ago(seconds) }],
});

const handingOver = (cause) => ({ standIns: [{ ...releasing(1).standIns[0], phase: 'HandingOver', ...cause }] });

// Each row: the attempts, the pods, and what becomes of the stand-ins.
const CASES = {
  'an expired attempt creates none': [{ p0: 60 }, [pod('p0')], []],
  'one that is starting is waited for': [{ p0: 1 }, [pod('p0'), standIn('s', 'Pending')], ['Starting']],
  'one that is Ready is kept while its pod is displaced': [{ p0: 1 }, [pod('p0'), standIn('s')], ['Ready']],
  'and until there is a replacement to compare it with': [{ p0: 1 }, [standIn('s')], ['Ready']],
  'it is adopted in place of a replacement that is still starting': [
    { p0: 1 },
    [pod('new', 'Pending', { creationTimestamp: ago(1) }), standIn('s')],
    ['HandingOver'],
  ],
  'it is evicted once the replacement is Ready': [{ p0: 1 }, [pod('new'), standIn('s')], ['Releasing']],
  'an unready one goes once the drain is abandoned': [{ p0: 60 }, [pod('p0'), standIn('s', 'Pending')], ['Releasing']],
  'but while the workload is short, it stays beside the replacement until one of them is Ready': [
    { p0: 1 },
    [pod('new', 'Pending', { creationTimestamp: ago(1) }), standIn('s', 'Unready')],
    ['Starting'],
  ],
  'an unready one is adopted when the replacement has no room': [
    { p0: 1 },
    [pod('new', 'Unschedulable'), standIn('s', 'Unready')],
    ['HandingOver'],
  ],
  'or has not become Ready in a cooldown': [
    { p0: 60 },
    [pod('new', 'Unready', { creationTimestamp: ago(60) }), standIn('s', 'Unready')],
    ['HandingOver'],
  ],
  'but not while it may still be starting': [
    { p0: 99 },
    [pod('new', 'Unready', { creationTimestamp: ago(59) }), standIn('s', 'Unready')],
    ['Starting'],
  ],
  'a hand-over is called off when the replacement turns out Ready': [
    { p0: 1 },
    [pod('new'), standIn('s')],
    ['Releasing'],
    handingOver({ replaces: 'new' }),
  ],
  'but not one that is for a refused eviction': [
    { p0: 1 },
    [pod('new'), standIn('s')],
    ['HandingOver'],
    handingOver({ isSurplus: true }),
  ],
  'a displaced one stays while it carries the budget': [
    { p0: 1, s: 1 },
    [pod('new', 'Pending', { creationTimestamp: ago(1) }), standIn('s')],
    ['Ready'],
  ],
  'one that fails at once is not replaced in a loop': [{ p0: 1 }, [pod('p0'), standIn('s', 'Failed')], ['Starting']],
  'but after a pause': [{ p0: 1 }, [pod('p0'), standIn('s', 'Failed', { creationTimestamp: ago(10) })], ['Releasing']],
  'one that is terminating is replaced': [
    { p0: 1 },
    [pod('p0'), standIn('s', 'Ready', { deletionTimestamp: ago(-25), deletionGracePeriodSeconds: 30 })],
    ['Creating'],
  ],
  'a refused eviction is waited out': [{ p0: 1 }, [pod('new'), standIn('s')], ['Releasing'], releasing(59)],
  'and then left to the ReplicaSet': [{ p0: 1 }, [pod('new'), standIn('s')], ['HandingOver'], releasing(60)],
  'a release is called off when a new drain needs the pod': [
    { new: 1 },
    [pod('new'), standIn('s')],
    ['Ready'],
    releasing(60),
  ],
};
for (const [title, [attempts, pods, expected, status]] of Object.entries(CASES)) {
  t.test(title, async (t) => t.same(phases(await sync(scaler({}, attempts, status), [...web(), ...pods])), expected));
}

t.test(
  'while a drain is waiting, a stand-in is not adopted in place of a sibling that was broken before',
  async (t) => {
    const observed = [budget({ minAvailable: 1 }), deployment({ replicas: 2 }), replicaSet(2), pod('p0'), standIn('s')];
    t.same(phases(await sync(scaler({}, { p0: 1 }), [...observed, pod('broken', 'Unready')])), ['Ready']);
    t.same(phases(await sync(scaler({}, { p0: 60 }), [...observed, pod('broken', 'Unready')])), ['HandingOver']);
  },
);

t.test('two stand-ins never count on the same replacement', async (t) => {
  const fresh = pod('new', 'Pending', { creationTimestamp: ago(1) });
  const observed = [...web(2), pod('p1'), fresh, standIn('s2')];
  t.same(phases(await sync(scaler({}, { p0: 1, p1: 1 }), [...observed, standIn('s1')])), ['HandingOver', 'Ready']);
  const underWay = standIn('s1');
  underWay.status.conditions.push({ type: 'understudy.internal/HandedOver', status: 'True' });
  t.same(phases(await sync(scaler({}, { p0: 1, p1: 1 }), [...observed, underWay])), ['HandingOver', 'Ready']);
});

t.test('a stand-in stays while the replacement is Ready but not yet available', async (t) => {
  const settling = pod('new');
  settling.status.conditions[0].lastTransitionTime = ago(10);
  const answer = await sync(scaler({}, { p0: 1 }), [
    budget(),
    deployment({ minReadySeconds: 30 }),
    replicaSet(),
    settling,
    standIn('s'),
  ]);
  t.same(phases(answer), ['Ready']);
});

t.test('a stand-in of the old revision stays while it is the only Ready pod of a rollout', async (t) => {
  const observed = [budget(), deployment(), replicaSet(0), standIn('s')];
  t.same(phases(await sync(scaler({}, { p0: 61 }), [...observed, pod('new', 'Unready', { hash: 'v2' })])), ['Ready']);
  t.same(phases(await sync(scaler({}, { p0: 61 }), [...observed, pod('new', 'Ready', { hash: 'v2' })])), ['Releasing']);
});

t.test('a relative budget still counts a workload that has only a stand-in left', async (t) => {
  const emptied = budget({ maxUnavailable: 0 }, { desiredHealthy: 0, disruptionsAllowed: 0 });
  t.same(phases(await sync(scaler({}, { p0: 1 }), [emptied, deployment(), replicaSet(0), standIn('s')])), ['Ready']);
});

t.test('a stand-in is left out only when its ReplicaSet was asked for and is gone', async (t) => {
  const observed = [budget(), pod('p0'), standIn('s')];
  t.same((await sync(scaler({}, { gone: 1 }), observed)).children, []);
  t.match((await sync(scaler(), observed)).children, [{ metadata: { name: 's' } }]);

  const owned = standIn('s');
  owned.metadata.ownerReferences.push({ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web-v1', uid: 'uid-web-v1' });
  const { children } = await sync(scaler({}, { gone: 1 }), [budget(), pod('p0'), owned]);
  t.match(children, [{ metadata: { name: 's' } }], 'not before the garbage collector has confirmed that');
});

t.test(
  'when the only pod is a stand-in that is itself being drained, the status says what holds up the replacement',
  async (t) => {
    const { status } = await sync(scaler({}, { s: 1 }), [...web(), pod('new', 'Unschedulable'), standIn('s')]);
    t.match(status.conditions[0], { reason: 'Unschedulable', message: 'Pod new cannot be scheduled: 0/2 nodes fit.' });
  },
);

t.test('a pod that was broken before the drain is blamed only when no other is on its way', async (t) => {
  const observed = [
    budget({ minAvailable: 2 }),
    deployment({ replicas: 3 }),
    replicaSet(3),
    pod('p0'),
    pod('broken', 'Unready'),
  ];
  const reason = async (...more) =>
    (await sync(scaler({}, { p0: 1 }), [...observed, ...more])).status.conditions[0].reason;
  t.equal(await reason(pod('p1')), 'Surging');
  t.equal(
    await reason(
      standIn('s', 'Ready', { creationTimestamp: ago(0) }),
      pod('new', 'Pending', { creationTimestamp: ago(0) }),
    ),
    'PodNotReady',
  );
});

t.test('the cap holds across the ReplicaSets of one Deployment', async (t) => {
  const observed = [...web(2), replicaSet(1, 'web', 'v2'), pod('p0'), pod('p1', 'Ready', { hash: 'v2' })];
  t.same(phases(await sync(scaler({}, { p0: 1, p1: 1 }), observed)), ['Creating']);
  t.same(phases(await sync(scaler({ maxSurge: 2 }, { p0: 1, p1: 1 }), observed)), ['Creating', 'Creating']);
});

t.test('the next stand-in waits until the ReplicaSet has dropped the pod that the last one replaced', async (t) => {
  const observed = [...web(2), pod('p1'), pod('adopted')];
  t.same(phases(await sync(scaler({}, { p1: 1 }), [...observed, pod('replacement', 'Pending')])), []);
  t.same(phases(await sync(scaler({}, { p1: 1 }), observed)), ['Creating']);
});

t.test('a stand-in stays for the next displaced pod if the replacement is well under way', async (t) => {
  const phasesAt = async (seconds) =>
    phases(
      await sync(scaler({}, { p1: 1 }), [
        ...web(2),
        pod('p1'),
        pod('replacement', 'Unready', { creationTimestamp: ago(seconds) }),
        standIn('s', 'Ready', { creationTimestamp: ago(100) }),
      ]),
    );
  t.same([await phasesAt(4), await phasesAt(5), await phasesAt(60)], [['HandingOver'], ['Ready'], ['HandingOver']]);
});

t.test('a stand-in that the budget does not select is explained, and no more are made', async (t) => {
  const leaders = budget({ minAvailable: 1, selector: { matchLabels: { role: 'leader' } } });
  const leader = pod('p0', 'Ready', { labels: { app: 'web', 'pod-template-hash': 'v1', role: 'leader' } });
  const answer = await sync(scaler({ maxSurge: 5 }, { p0: 1 }), [
    leaders,
    deployment(),
    replicaSet(),
    leader,
    standIn('s'),
  ]);
  t.same([phases(answer), answer.status.conditions[0].reason], [['Starting'], 'PodNotSelected']);
});

t.test('when a rollout starts mid-surge, a replica that is not Ready makes way for a stand-in', async (t) => {
  const observed = [
    budget(),
    deployment({ replicas: 2 }, stamp(1, 2)),
    replicaSet(),
    surge(1, 2),
    pod('p0'),
    pod('new', 'Unready', { hash: 'v2' }),
  ];
  const { children, status } = await sync(scaler(TARGET, { p0: 1 }), observed);
  t.same([children.map(({ kind }) => kind), status.modeReason], [['Pod'], 'RolloutInProgress']);
});

t.test('only the last five surges are kept', async (t) => {
  const recentSurges = [1, 2, 3, 4, 5].map((extraPods) => ({
    mode: 'StandIn',
    extraPods,
    startTime: ago(900),
    endTime: ago(800),
  }));
  const { status } = await sync(scaler({}, { p0: 1 }, { recentSurges }), [...web(), pod('p0')]);
  t.same(status.recentSurges, [
    { mode: 'StandIn', extraPods: 1, startTime: ago(0), hadNoPod: true },
    ...recentSurges.slice(0, 4),
  ]);
});

t.test('customize names every rule’s namespace, and stops following the pods of an idle scaler', async (t) => {
  const rules = async (parent) => (await service.hook('/eviction/customize', { parent })).relatedResources;
  const resources = async (parent) => (await rules(parent)).map(({ resource }) => resource);
  const busy = scaler({}, { p0: 1 });
  t.same(await resources(busy), [
    'poddisruptionbudgets',
    'deployments',
    'statefulsets',
    'pods',
    'replicasets',
    'namespaces',
  ]);
  t.ok(
    (await rules(busy)).every(
      ({ resource, namespace, names }) => (resource === 'namespaces' ? names.join() : namespace) === 'shop',
    ),
  );
  const idle = scaler({}, { p0: 600 });
  idle.metadata.generation = 3;
  idle.status = { lastEviction: idle.spec.lastEviction, observedGeneration: 3 };
  t.same(await resources(idle), ['poddisruptionbudgets', 'deployments', 'statefulsets', 'namespaces']);
  t.match(
    await resources({ ...idle, status: { ...idle.status, ...releasing(1) } }),
    { length: 6 },
    'unless a stand-in is left',
  );
  t.match(
    await resources({ ...idle, status: { ...idle.status, observedGeneration: 1 } }),
    { length: 6 },
    'or the sync of an earlier generation may be creating one',
  );
});

t.test('a record with a malformed selector gives no rule for pods', async (t) => {
  async function asksForPods(requirement) {
    const parent = scaler({}, { p0: 1 });
    parent.spec.evictions['uid-p0'].selector = [{ key: 'app', operator: 'In', values: ['web'], ...requirement }];
    return (await service.hook('/eviction/customize', { parent })).relatedResources.some(
      ({ resource }) => resource === 'pods',
    );
  }
  for (const good of [
    { key: 'app.kubernetes.io/name' },
    { values: ['', 'a_b.C-d'] },
    { operator: 'Exists', values: [] },
  ]) {
    t.ok(await asksForPods(good), JSON.stringify(good));
  }
  for (const bad of [
    { key: 'a,b' },
    { key: 'A/b' },
    { key: '' },
    { values: ['web)'] },
    { values: [] },
    { operator: 'Exists' },
  ]) {
    t.notOk(await asksForPods(bad), JSON.stringify(bad));
  }
});

t.test('surges and refusals are counted once, and never for a replay', async (t) => {
  const counted = testService([eviction]);
  const request = syncRequest(scaler({}, { p0: 1 }), [...web(), pod('p0')]);
  await counted.hooks.inject({ method: 'POST', url: '/eviction/sync', payload: request });
  const { status } = await counted.hook('/eviction/sync', request);
  await counted.hook('/eviction/sync', { ...request, parent: { ...request.parent, status } });
  await counted.hook('/eviction/sync', { parent: scaler() });
  const old = { recentSurges: [{ mode: 'StandIn', extraPods: 1, startTime: ago(1000) }] };
  await counted.hook('/eviction/sync', { ...request, parent: { ...request.parent, status: old } });
  await new Promise(setImmediate);
  const metrics = await counted.metrics();
  t.match(metrics, 'understudy_surges_total{mode="StandIn"} 1\n');
  t.match(metrics, 'understudy_refusals_total{reason="NoPdb"} 1\n');
  t.match(metrics, 'understudy_stuck_surge_syncs_total{mode="StandIn"} 1\n');
});

t.test('each surge gets one pair of Events, whichever record a sync with a stale status sees', async (t) => {
  const live = liveService([]);
  async function syncTwice(pods, status) {
    const [first] = await Promise.all(
      [1, 2].map((age) =>
        live.hook('/eviction/sync', syncRequest(scaler({}, { p0: age }, status), [...web(), ...pods])),
      ),
    );
    await new Promise(setImmediate);
    live.time.now += 1000;
    return first.status;
  }
  const reasons = () => live.calls.map(({ body }) => body.reason);

  const ended = await syncTwice([pod('new')], await syncTwice([pod('p0')]));
  t.same(reasons(), ['SurgeStarted', 'SurgeEnded']);
  await syncTwice([pod('new')], await syncTwice([pod('p0')], ended));
  t.same(reasons(), ['SurgeStarted', 'SurgeEnded', 'SurgeStarted', 'SurgeEnded']);
  t.match(await live.metrics(), 'understudy_surges_total{mode="StandIn"} 2\n');
});

t.test('only an overdue surge is nudged, and once a round', async (t) => {
  const running = { recentSurges: [{ mode: 'StandIn', extraPods: 1, startTime: ago(70) }] };
  const nudged = async (object) =>
    Object.values((await service.hook('/eviction/release/sync', { object })).annotations);
  t.same(await nudged(scaler({}, { p0: 69 }, running)), []);
  t.same(await nudged(scaler({}, { p0: 70 }, {})), [null]);
  t.same(await nudged(scaler({}, { p0: 70 }, running)), [ago(0)]);
  service.time.now += 29_000;
  t.same(await nudged(scaler({}, { p0: 70 }, running)), [ago(0)]);
});
