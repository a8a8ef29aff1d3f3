// Every route of the built service, under a memory cap, against oversized, nested, truncated and slow requests, and
// every webhook against an API server that is slow, throttling or down.
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import fc from 'fast-check';
import t from 'tap';
import { completeSecrets } from '../../hooks/cli/install/secrets.js';
import { features } from '../../hooks/features.js';
import { matches } from '../../hooks/kube/selector.js';
import { asPod, scratch } from '../rig/files.js';
import { BIN } from '../rig/processes.js';
import { bigSyncRequest, budget, deployment, pod, replicaSet, scaler, syncRequest } from '../support/observations.js';
import { serve } from '../support/serve.js';
import { ADMISSION_TOKEN, HOOK_TOKEN, routeNames, testService } from '../support/service.js';

const { hooks, webhooks } = routeNames();

let behave = (_response) => {};
const { authority, server: pair } = await completeSecrets({}, ['127.0.0.1'], Date.now());
const api = https.createServer(pair, (_request, response) => behave(response));
await once(api.listen(0, '127.0.0.1'), 'listening');
const account = asPod(scratch(), {
  server: `https://127.0.0.1:${api.address().port}`,
  ca: authority.cert,
  token: 'token',
});
const service = await serve({
  tls: true,
  env: { HOOK_TOKEN, ADMISSION_TOKEN, ...account },
  command: [process.execPath, '--max-old-space-size=384', BIN, 'serve'],
});
t.teardown(() => service.stop());

const ROUTES = [...hooks, ...webhooks.map((name) => `/admit/${ADMISSION_TOKEN}/${name}`)];

/** Writes `body` under a header that claims `length`, and gives whatever comes back before the connection closes. */
async function send(path, body, { length = Buffer.byteLength(body), hangUp = false } = {}) {
  const socket = path.startsWith('/admit')
    ? tls.connect({ host: '127.0.0.1', port: service.admissionPort, ca: service.secrets.authority.cert })
    : net.connect(service.port, '127.0.0.1');
  const size = length === null ? 'transfer-encoding: chunked' : `content-length: ${length}`;
  const headers = [
    'host: test',
    'connection: close',
    'content-type: application/json',
    `authorization: Bearer ${HOOK_TOKEN}`,
    size,
  ];
  socket.write(`POST ${path} HTTP/1.1\r\n${headers.join('\r\n')}\r\n\r\n`);
  socket[hangUp ? 'end' : 'write'](body);
  let answer = '';
  socket.on('data', (chunk) => (answer += chunk)).on('error', () => {});
  await new Promise((resolve) => socket.on('close', resolve));
  return answer;
}

const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

const ABUSES = {
  'an oversized body': [(path) => send(path, '', { length: 2 ** 26 + 1 }), /^HTTP\/1.1 413[^]*larger than \d+ MiB/],
  'a deeply nested body': [(path) => send(path, nested(200_000)), /^HTTP\/1.1 400/],
  'a body that is cut off': [(path) => send(path, '{"parent":{"meta'), /^HTTP\/1.1 400[^]*not JSON/],
  'a connection that is cut off': [
    (path) => send(path, '{"parent":', { length: 99, hangUp: true }),
    /^(HTTP\/1.1 400|$)/,
  ],
  'a body that never ends': [(path) => send(path, '{"parent":', { length: 99 }), /^HTTP\/1.1 408/],
};
for (const [title, [abuse, expected]] of Object.entries(ABUSES)) {
  t.test(`${title} is refused by each of ${ROUTES.length} routes`, async (t) => {
    const answers = await Promise.all(ROUTES.map(abuse));
    t.same(
      ROUTES.filter((_route, index) => !expected.test(answers[index])),
      [],
    );
  });
}

t.test('a body that would swell in memory is refused before it is parsed', async (t) => {
  t.match(await send('/eviction/sync', '['.repeat(60 * 2 ** 20)), /^HTTP\/1.1 413[^]*JSON values/);
  t.match(await send('/eviction/sync', `[${'{},'.repeat(20 * 2 ** 20)}{}]`), /^HTTP\/1.1 413[^]*JSON values/);
});

t.test('nesting in a field that is passed through is refused too', async (t) => {
  const owner = replicaSet();
  owner.spec.template.spec.deep = 'here';
  const body = JSON.stringify(syncRequest(scaler({}, { p0: 1 }), [budget(), deployment(), owner, pod('p0')]));
  t.match(
    await send('/eviction/sync?now=2026-01-01T12:00:00Z', body.replace('"here"', nested(50_000))),
    /^HTTP\/1.1 400[^]*nested too deeply/,
  );
});

t.test('several requests for 5,000 pods at once are all answered', async (t) => {
  const body = JSON.stringify(bigSyncRequest(5000));
  const answers = await Promise.all([1, 2, 3].map(() => send('/eviction/sync', body)));
  t.same(
    answers.map((answer) => answer.slice(9, 12)),
    ['200', '200', '200'],
  );
});

const TROUBLES = {
  'never answers': () => {},
  throttles: (response) => response.writeHead(429, { 'retry-after': '30' }).end(),
  'answers nonsense': (response) => response.writeHead(200, { 'content-type': 'application/json' }).end('<html>'),
  'is down': () => api.close().closeAllConnections(),
};
for (const [trouble, act] of Object.entries(TROUBLES)) {
  t.test(`every webhook allows while the API server ${trouble}`, async (t) => {
    behave = act;
    const annotations = {
      'pvc-autoscaler-operator.kubernetes.io/enabled': 'true',
      'pvc-autoscaler-operator.kubernetes.io/operator-name': 'disks',
    };
    const object = {
      ...pod('p0', 'Ready', { annotations }),
      spec: { ...pod('p0').spec, targetRef: { kind: 'Deployment', name: 'web' } },
    };
    const review = {
      apiVersion: 'admission.k8s.io/v1',
      request: { uid: 'u', operation: 'CREATE', namespace: trouble.replaceAll(' ', '-'), name: 'p0', object },
    };
    const failures = () => service.log().split('allowed unchanged after a failure').length;
    const before = failures();
    const answers = await Promise.all(ROUTES.slice(hooks.length).map((path) => send(path, JSON.stringify(review))));
    t.same(
      webhooks.filter((_name, index) => !answers[index].includes('"allowed":true')),
      [],
    );
    await sleep(100);
    t.ok(failures() >= before + 3, 'those that call the API server met the trouble');
    // Its own deadline answered, not the 10 s after which an API call gives up.
    if (trouble === 'never answers') t.match(service.log(), 'no verdict in 1500 ms');
  });
}

t.test('the service is still the same process, and healthy', async (t) => {
  t.equal((await fetch(`${service.url}/healthz`)).status, 200);
});

t.test('no change to one value of a real request makes a hook fail', async (t) => {
  const unit = testService(features);
  const request = bigSyncRequest(2);
  const paths = (value, path) => [
    path,
    ...Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([key, inner]) =>
      paths(inner, [...path, key]),
    ),
  ];
  const places = paths(JSON.parse(JSON.stringify(request)), []).filter(
    (path) => path.length > 0 && !path.includes('managedFields') && !path.includes('env'),
  );
  const property = fc.asyncProperty(
    fc.constantFrom(...places),
    fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(undefined, '', 0, 1e308, '__proto__')),
    async (path, value) => {
      const payload = JSON.parse(JSON.stringify(request));
      path.slice(0, -1).reduce((object, key) => object[key], payload)[path.at(-1)] = value;
      const { statusCode } = await unit.hooks.inject({ method: 'POST', url: '/eviction/sync', payload });
      return statusCode === 200 || statusCode === 400;
    },
  );
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 2000 }));
});

t.test('selectors treat any text as text', async (t) => {
  const word = fc.oneof(fc.string(), fc.constantFrom('constructor', '__proto__', 'toString', 'a'));
  const property = fc.property(fc.dictionary(word, word), word, fc.array(word), (labels, key, values) => {
    const passes = (operator) => matches({ matchExpressions: [{ key, operator, values }] }, labels);
    const found = Object.entries(labels).find(([name]) => name === key);
    const isIn = !!found && values.includes(found[1]);
    return (
      passes('Exists') === !!found &&
      passes('DoesNotExist') === !found &&
      passes('In') === isIn &&
      passes('NotIn') === !isIn
    );
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 2000 }));
});
