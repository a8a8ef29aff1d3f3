// Answers that a real Prometheus cannot be made to give on demand. The cluster test queries a real one.
import t from 'tap';
import { NOW } from '../../support/service.js';
import { fakeSidecar } from './sidecars.js';
import { finishResize, GI, newWorld, requestOf } from './world.js';

const FULL = { capacity_bytes: 10 * GI, available_bytes: GI };

/** One kubelet's figures, `age` seconds before the first tick. */
const scrape = (figures, age = 0, node = 'a') =>
  Object.entries(figures).map(([name, value]) => ({
    metric: { __name__: `kubelet_volume_stats_${name}`, namespace: 'shop', node, persistentvolumeclaim: 'data' },
    values: [[NOW / 1000 + 60 - age, String(value)]],
  }));

const answerOf = (result) => ({ status: 'success', data: { resultType: 'matrix', result } });

async function watch(t, answer) {
  const server = await fakeSidecar(t, answer);
  const env = { PROMETHEUS_URL: `http://reader:secret@${server.ip}:1251/prefix/` };
  const world = newWorld(t, { spec: { usageSource: 'Prometheus' }, env });
  const claim = world.addClaim();
  const { pod } = await world.addPod([]);
  delete pod.spec.initContainers;
  await world.tick();
  return { world, claim, server };
}

const CASES = [
  ['full bytes', scrape(FULL), '12Gi', 'None'],
  ['full inodes', scrape({ ...FULL, available_bytes: 9 * GI, inodes: 100, inodes_free: 0 }), '12Gi', 'None'],
  ['inodes with no free figure', scrape({ ...FULL, available_bytes: 9 * GI, inodes: 100 }), '10Gi', 'None'],
  ['zero inodes', scrape({ ...FULL, available_bytes: 9 * GI, inodes: 0, inodes_free: 0 }), '10Gi', 'None'],
  ['a capacity with no free figure', scrape({ capacity_bytes: 10 * GI }), '10Gi', 'UsageUnavailable'],
  ['NaN', scrape({ ...FULL, available_bytes: NaN }), '10Gi', 'UsageUnavailable'],
  ['no series', [], '10Gi', 'UsageUnavailable'],
  ['a sample of four minutes ago', scrape(FULL, 240), '10Gi', 'StaleSample'],
  [
    "a former node's figures",
    [...scrape(FULL, 90), ...scrape({ ...FULL, available_bytes: 9 * GI }, 0, 'b')],
    '10Gi',
    'None',
  ],
  [
    'halves of two scrapes',
    [...scrape({ capacity_bytes: 10 * GI }), ...scrape({ available_bytes: 0 }, 30)],
    '10Gi',
    'UsageUnavailable',
  ],
] as const;
for (const [title, result, size, reason] of CASES) {
  t.test(`on ${title}, the claim requests ${size}`, async (t) => {
    const { world, claim } = await watch(t, answerOf(result));
    t.strictSame([requestOf(claim), world.condition('Degraded').reason], [size, reason]);
  });
}

t.test('a sample from before the last growth does not count, even if the claim has lost its stamp', async (t) => {
  const { world, claim } = await watch(t, answerOf(scrape({ ...FULL, capacity_bytes: 12 * GI }, 30)));
  await world.syncInspector();
  finishResize(claim);
  claim.metadata.annotations = {};
  await world.tick();
  t.equal(requestOf(claim), '12Gi');
  t.match(world.condition('Degraded'), { reason: 'StaleSample', message: 'from before its last growth' });
});

t.test("the URL's path and credentials are used, and a failure does not show them", async (t) => {
  let seen;
  const { world } = await watch(t, (request, response) => {
    seen = request;
    response.writeHead(401).end('secret');
  });
  t.match(seen, { url: /^\/prefix\/api\/v1\/query\?/, headers: { authorization: `Basic ${btoa('reader:secret')}` } });
  t.match(world.condition('Degraded').message, /^Claim shop\/data: the query to Prometheus failed: .*HTTP 401/);
  t.notMatch(JSON.stringify([world.inspector.status, world.service.logs]), 'secret');
});
