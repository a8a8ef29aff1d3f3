// Scalers for floors, which scaler serves a pod, and how a generated one becomes the user's.
import t from 'tap';
import { ENABLE } from '../../../hooks/eviction/model/marks.js';
import { generatedScaler } from '../../../hooks/eviction/scalers/scaler.js';
import { ANNOTATIONS } from '../../../hooks/eviction/model/options.js';
import { memberOf, scalerFor } from '../../../hooks/eviction/model/serving.js';
import { TARGET } from '../../support/objects.js';
import { budget, deployment, grouped, pod, replicaSet, scaler } from '../../support/observations.js';
import { liveService } from './live.js';
import { merged } from './world/api.js';
import { ownerOf } from './world/kubernetes.js';

const floor = (value) => (value === undefined ? {} : { annotations: { [ANNOTATIONS.minAvailable]: value } });
const home = (metadata) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', ...metadata } });
const renamed = (object, name) => merged(object, { metadata: { name } });
const forFloor = merged(generatedScaler('shop', 'web'), {
  metadata: { resourceVersion: '1', ownerReferences: [ownerOf(deployment())] },
});

async function generate({ object = deployment(), related = [home()], attachments = [], stored = [], env }) {
  const service = liveService(stored, { env });
  const response = await service.hook('/eviction/floor/sync', {
    object,
    related: grouped(related),
    attachments: grouped(attachments),
  });
  await new Promise(setImmediate);
  return { ...service, count: response.attachments.length };
}

t.test('a workload gets a scaler if it has a floor, and costs no API call if it has none', async (t) => {
  const bare = merged(replicaSet(), { metadata: { ownerReferences: null } });
  for (const [situation, count] of [
    [{}, 0],
    [{ env: { MIN_AVAILABLE: '1' } }, 1],
    [{ related: [home(floor('100%'))] }, 1],
    [{ related: [home(floor('1'))], object: deployment({}, floor('0')) }, 0],
    [{ related: [home(floor('0%'))], env: { MIN_AVAILABLE: '1' } }, 0],
    [{ related: [home(floor('1')), scaler()] }, 0],
    [{ related: [home(floor('1'))], object: replicaSet() }, 0],
    [{ related: [home(floor('1'))], object: bare }, 1],
    [{ related: [home(floor('1'))], object: merged(bare, { spec: { replicas: 0 } }) }, 0],
  ]) {
    const result = await generate(situation);
    t.same([result.count, result.calls], [count, []], JSON.stringify(situation).slice(0, 200));
  }
  t.equal((await generate({ related: [], attachments: [forFloor] })).count, 1, 'with no namespace in sight, it stays');
});

t.test('a bad floor is reported on the object that has it', async (t) => {
  for (const value of ['one', '-1', '1.5', '101%', '1e3']) {
    const [event] = (await generate({ related: [home(floor(value))] })).api.list('Event');
    t.match(event, {
      type: 'Warning',
      involvedObject: { kind: 'Namespace' },
      metadata: { namespace: 'shop' },
      message: `not "${value}"`,
    });
  }
  t.match((await generate({ object: deployment({}, floor('all')) })).api.list('Event'), [
    { involvedObject: { kind: 'Deployment' } },
  ]);
});

t.test("a workload's scaler says so when a budget's scaler serves its pods", async (t) => {
  const stored = [forFloor, renamed(budget(), 'pdb'), renamed(scaler(), 'pdb')];
  const service = await generate({ object: deployment({}, floor('1')), attachments: [forFloor], stored });
  t.equal((await service.hook('/eviction/sync', { parent: service.scaler() })).status.serves, 'nothing (see pdb)');
});

t.test('exactly one scaler serves a pod', async (t) => {
  const serving = (scalers, budgets = [], member = pod('p0')) =>
    scalerFor(memberOf(member), { scalers, budgets, namespace: home(), defaults: {} })?.scaler.metadata.name;
  const targeting = renamed(scaler({ ...TARGET, minAvailable: 1 }), 'mine');
  t.equal(serving([forFloor, targeting, renamed(scaler(), 'pdb')], [renamed(budget(), 'pdb')]), 'pdb');
  t.equal(serving([forFloor, targeting], [renamed(budget(), 'pdb')]), 'mine');
  t.equal(serving([forFloor], [renamed(budget(), 'pdb')]), 'web');

  const api = pod('p0', 'Ready', { app: 'api' });
  const shared = budget({ minAvailable: 1, selector: {} });
  t.equal(serving([forFloor], [shared], api), undefined, "a floor does not opt in its budget's other workloads");
  t.equal(serving([forFloor], [merged(shared, { metadata: { annotations: { [ENABLE]: 'true' } } })], api), 'web');
});

t.test('a floor does not open a budget that opted out', async (t) => {
  const optedOut = merged(budget(), { metadata: { annotations: { [ENABLE]: 'false' } } });
  const related = grouped([optedOut, deployment({}, floor('1')), replicaSet(), pod('p0')]);
  const parent = merged(forFloor, { spec: scaler({}, { p0: 1 }).spec });
  const { children, status } = await liveService([]).hook('/eviction/sync', { parent, related });
  t.same([children, status.conditions[0].reason], [[], 'BudgetForbidsEviction']);
});

t.test('a pod that no floor can cover gets an Event, if its namespace has one', async (t) => {
  async function events(kind, namespace) {
    const ownerReferences = kind && [{ apiVersion: 'apps/v1', kind, name: 'db', uid: 'db', controller: true }];
    const service = liveService([pod('p0', 'Ready', { ownerReferences }), namespace]);
    t.equal((await service.evict()).allowed, true);
    return service.api.list('Event').map(({ involvedObject }) => involvedObject.kind);
  }
  t.same(await events(undefined, home(floor('1'))), ['Pod']);
  t.same(await events('Job', home(floor('1'))), ['Job']);
  t.same(await events('Job', home()), []);
});

t.test('a generated scaler that a user has applied survives an opt-out that comes at the same moment', async (t) => {
  const applied = merged(forFloor, { metadata: { managedFields: [{ manager: 'argocd', operation: 'Apply' }] } });
  const edited = merged(forFloor, { metadata: { managedFields: [{ manager: 'kubectl-edit', operation: 'Update' }] } });
  t.same(
    [(await generate({ attachments: [applied] })).count, (await generate({ attachments: [edited] })).count],
    [1, 0],
  );
});

t.test("a takeover removes our mode, and keeps the user's", async (t) => {
  async function modeAfter(fieldsV1) {
    const object = merged(forFloor, { metadata: { managedFields: [{ operation: 'Apply', fieldsV1 }] } });
    const service = liveService([object]);
    await service.hook('/eviction/release/sync', { object });
    t.same([service.scaler().metadata.labels, service.scaler().metadata.ownerReferences], [{}, []]);
    return service.scaler().spec.surgeMode;
  }
  t.same(
    [await modeAfter({ 'f:spec': {} }), await modeAfter({ 'f:spec': { 'f:surgeMode': {} } })],
    [undefined, 'StandIn'],
  );
});
