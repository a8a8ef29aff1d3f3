import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { MAX_RECORDS } from '../../../hooks/eviction/attempts/records.js';
import { eviction } from '../../../hooks/eviction/feature.js';
import { hpa, TARGET } from '../../support/objects.js';
import { ago, budget, pod, scaler } from '../../support/observations.js';
import { testService } from '../../support/service.js';

function setUp({ pods = [pod('p0')], budgets = [budget()], stored = scaler(), patch = (_call) => ({}) } = {}) {
  const service = testService([eviction], {
    api(call) {
      const path = call.path.split('?')[0];
      if (call.method === 'PATCH') return patch(call);
      if (path.endsWith('/poddisruptionbudgets')) return { body: { items: budgets } };
      if (path.endsWith('/horizontalpodautoscalers')) return { body: { items: [hpa('shop', 'web', 1)] } };
      if (path.endsWith('/pods')) return { body: { items: pods } };
      if (path.endsWith('/pods/p0')) return { body: pods[0] };
      return path.endsWith('/evictionautoscalers/web') ? { body: stored } : undefined;
    },
  });
  return {
    ...service,
    evict: (request = {}) => service.admit('eviction', { namespace: 'shop', name: 'p0', object: {}, ...request }),
    writes: () => service.calls.filter(({ method }) => method !== 'GET').map(({ body }) => body),
  };
}

t.test('an attempt records what customize needs, and marks the pod', async (t) => {
  const service = setUp({ stored: scaler(TARGET) });
  t.match(await service.evict(), { uid: 'u', allowed: true });
  const record = { podName: 'p0', evictionTime: ago(0), replicaSet: 'web-v1', deployment: 'web', autoscaler: 'web' };
  t.match(service.writes(), [
    { spec: { lastEviction: { podName: 'p0', evictionTime: ago(0) }, evictions: { 'uid-p0': record } } },
    {
      metadata: { uid: 'uid-p0' },
      status: { conditions: [{ type: 'DisruptionTarget', status: 'True', reason: 'EvictionAttempt' }] },
    },
  ]);
});

t.test('the budget is found with full selector semantics', async (t) => {
  const test = (key, operator, values) => ({ matchExpressions: [{ key, operator, values }] });
  for (const [selector, isSelected] of [
    [{}, true],
    [null, false],
    [{ matchLabels: { app: 'api' } }, false],
    [test('app', 'In', ['api', 'web']), true],
    [test('app', 'NotIn', ['web']), false],
    [test('tier', 'NotIn', ['db']), true],
    [test('app', 'Exists'), true],
    [test('constructor', 'Exists'), false],
    [test('tier', 'DoesNotExist'), true],
    [{ matchLabels: { app: 'web' }, ...test('app', 'DoesNotExist') }, false],
  ]) {
    const service = setUp({ budgets: [budget({ minAvailable: 1, selector })] });
    await service.evict();
    t.equal(service.writes().length > 0, isSelected, JSON.stringify(selector));
  }
});

t.test('the API calls do not grow with the number of scalers', async (t) => {
  const others = Array.from({ length: 500 }, (_, index) => ({
    metadata: { name: `b${index}` },
    spec: { selector: { matchLabels: { app: `b${index}` } } },
  }));
  const [few, many] = [setUp(), setUp({ budgets: [...others, budget()] })];
  await Promise.all([few.evict(), many.evict()]);
  t.same(many.calls, few.calls);
});

const QUIET = {
  'a dry run': [{}, { dryRun: true }],
  "kubectl's server-side dry run": [{}, { object: { deleteOptions: { dryRun: ['All'] } } }],
  'our own eviction': [{}, { object: { metadata: { annotations: { 'understudy.internal/no-surge': 'true' } } } }],
  'an eviction meant for a namesake': [{}, { object: { deleteOptions: { preconditions: { uid: 'old' } } } }],
  'a pod that is gone': [{}, { name: 'p9' }],
  'a Pending pod': [{ pods: [pod('p0', 'Pending')] }, {}],
  'a suspended scaler': [{ stored: scaler({ suspend: true }) }, {}],
};
for (const [title, [world, request]] of Object.entries(QUIET)) {
  t.test(`${title} writes nothing`, async (t) => {
    const service = setUp(world);
    t.match(await service.evict(request), { allowed: true });
    t.same([service.writes(), service.logs], [[], []]);
  });
}

t.test('a retry refreshes the record only after 15 s, and keeps its first time', async (t) => {
  const records = async (seconds) => {
    const service = setUp({ stored: scaler({}, { p0: seconds }) });
    await service.evict();
    return service.writes().flatMap(({ spec }) => spec?.evictions['uid-p0'] ?? []);
  };
  t.same(await records(14), []);
  t.match(await records(15), [{ evictionTime: ago(0), firstEvictionTime: ago(15) }]);
  t.match(await records(60), [{ firstEvictionTime: ago(0) }]);
});

t.test('pruning applies only to the version that was read, and a conflict loses no record', async (t) => {
  const patch = ({ body }) => (body.metadata?.resourceVersion ? { status: 409 } : {});
  const service = setUp({ stored: scaler({}, { old: 61, recent: 59 }), patch });
  await service.evict();
  const [pruning, plain] = service.writes();
  t.same(
    [pruning.metadata, Object.keys(pruning.spec.evictions), pruning.spec.evictions['uid-old']],
    [{ resourceVersion: '1' }, ['uid-old', 'uid-p0'], null],
  );
  t.same([plain.metadata, Object.keys(plain.spec.evictions)], [undefined, ['uid-p0']]);
});

t.test("the newest record of a stand-in's ReplicaSet outlives the cooldown", async (t) => {
  const status = { standIns: [{ name: 's', replicaSet: 'web-v1', phase: 'Ready', since: ago(1) }] };
  const service = setUp({ stored: scaler({}, { older: 200, newer: 100 }, status) });
  await service.evict();
  t.same(Object.keys(service.writes()[0].spec.evictions), ['uid-older', 'uid-p0']);
});

t.test('the records are bounded, and the oldest gives way', async (t) => {
  const full = Object.fromEntries(
    Array.from({ length: MAX_RECORDS }, (_, index) => [`r${index}`, index === 7 ? 30 : 1]),
  );
  const service = setUp({ stored: scaler({}, full) });
  await service.evict();
  t.match(service.writes()[0].spec.evictions, { 'uid-r7': null });
  t.equal(Object.keys(service.writes()[0].spec.evictions).length, 2);
});

t.test('a failure allows the eviction, and is logged and counted', async (t) => {
  const service = setUp({ patch: () => ({ status: 500, body: { message: 'etcd is down' } }) });
  t.match(await service.evict(), { allowed: true });
  t.match(service.logs, [{ level: 'error', uid: 'u', error: 'etcd is down' }]);
  t.match(await service.metrics(), 'understudy_webhook_errors_total{route="eviction"} 1');
});

t.test('retries that arrive while one is under way share its calls', async (t) => {
  const [once, thrice] = [setUp(), setUp({ patch: () => sleep(50, {}) })];
  await Promise.all([once.evict(), thrice.evict(), thrice.evict(), thrice.evict()]);
  t.same(thrice.calls, once.calls);
});

t.test('a name cannot leave its place in the URL', async (t) => {
  const service = setUp();
  for (const name of ['..', '../../secrets/x', 'a?watch=1']) t.match(await service.evict({ name }), { allowed: true });
  t.same(
    service.calls.map(({ path }) => path),
    ['/api/v1/namespaces/shop/pods/a%3Fwatch%3D1'],
  );
});

t.test('a draining node', async (t) => {
  const SINCE = 'understudy.internal/draining-since';
  const daemon = pod('daemon', 'Ready', {
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'd', uid: 'd', controller: true }],
  });
  async function sync(spec, since) {
    const service = setUp({ pods: [pod('p0'), pod('p1'), daemon] });
    const object = { metadata: { name: 'node-1', annotations: since && { [SINCE]: since } }, spec };
    return {
      response: await service.hook('/eviction/nodes/sync', { object }),
      calls: service.calls,
      writes: service.writes(),
    };
  }
  const cordoned = { unschedulable: true };
  t.match(
    await sync({}, ago(1)),
    { response: { annotations: { [SINCE]: null } }, calls: { length: 0 } },
    'an ordinary one costs no call',
  );
  t.match(
    await sync(cordoned),
    { response: { annotations: { [SINCE]: ago(0) } }, calls: { length: 0 } },
    'is stamped first',
  );
  t.match(
    await sync(cordoned, 'soon'),
    { response: { annotations: { [SINCE]: ago(0) } } },
    'and again if the stamp is nonsense',
  );
  const { response, writes } = await sync(cordoned, ago(599));
  t.same(
    [response, writes.map(({ spec }) => Object.keys(spec.evictions))],
    [{ resyncAfterSeconds: 15 }, [['uid-p0', 'uid-p1']]],
    'then recorded in one write',
  );
  t.same(await sync(cordoned, ago(600)), { response: {}, calls: [], writes: [] }, 'until the hold ends');
});
