// Every route of the built service, under a memory cap, against oversized, nested, truncated and slow requests, and
// every webhook against an API server that is slow, throttling or down.
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import t from 'tap';
import { completeSecrets } from '../../hooks/installation/secrets.js';
import { asPod, scratch } from '../rig/files.js';
import { BIN, until } from '../rig/processes.js';
import { bigSyncRequest, budget, deployment, pod, replicaSet, scaler, syncRequest } from '../support/observations.js';
import { serve } from '../support/serve.js';
import { ADMISSION_TOKEN, HOOK_TOKEN, routeNames } from '../support/service.js';

const { hooks, webhooks } = routeNames();

const API_SERVER_TIME = 'Thu, 01 Jan 2026 12:00:00 GMT';
let behave = (response) => response.writeHead(200, { date: API_SERVER_TIME }).end();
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
async function send(path, body, { length = Buffer.byteLength(body), hangUp = false, token = HOOK_TOKEN } = {}) {
  const socket = path.startsWith('/admit')
    ? tls.connect({ host: '127.0.0.1', port: service.admissionPort, ca: service.secrets.authority.cert })
    : net.connect(service.port, '127.0.0.1');
  const headers = [
    'host: test',
    'connection: close',
    'content-type: application/json',
    `authorization: Bearer ${token}`,
    `content-length: ${length}`,
  ];
  socket.write(`POST ${path} HTTP/1.1\r\n${headers.join('\r\n')}\r\n\r\n`);
  socket[hangUp ? 'end' : 'write'](body);
  let answer = '';
  socket.on('data', (chunk) => (answer += chunk)).on('error', () => {});
  await new Promise((resolve) => socket.on('close', resolve));
  return answer;
}

/** Callers with no token are refused for a second or two after a test that has kept the service busy. */
async function calm() {
  await sleep(1100);
  await until('the refusals to end', async () => (await send('/eviction/sync', '{}', { token: '' })).includes(' 400 '));
}

const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

// The answers come only after the 10 seconds that a body may take, so the other tests run in the meantime.
const neverEnding = Promise.all(ROUTES.map((path) => send(path, '{"parent":', { length: 99 })));
const unmatched = (answers, expected) => ROUTES.filter((_route, index) => !expected.test(answers[index]));

const neverSpeaking = [service.port, service.tlsPort].map((port) => {
  const socket = net.connect(port, '127.0.0.1').on('error', () => {});
  if (port === service.port) socket.write('POST /');
  return socket.resume();
});

t.test("the service decides by the API server's clock", async (t) => {
  const body = JSON.stringify({ parent: { metadata: { namespace: 'shop', name: 'web' } } });
  const isOnTime = async () => (await send('/eviction/sync', body, { token: '' })).includes('"2026-01-01T12:0');
  await t.resolves(until("a status with the API server's time", isOnTime, 20));
});

const ABUSES = {
  'an oversized body': [(path) => send(path, '', { length: 2 ** 26 + 1 }), /^HTTP\/1.1 413[^]*larger than \d+ MiB/],
  'a deeply nested body': [(path) => send(path, nested(200_000)), /^HTTP\/1.1 400/],
  'a body that is cut off': [(path) => send(path, '{"parent":{"meta'), /^HTTP\/1.1 400[^]*not JSON/],
  'a connection that is cut off': [
    (path) => send(path, '{"parent":', { length: 99, hangUp: true }),
    /^(HTTP\/1.1 400|$)/,
  ],
};
for (const [title, [abuse, expected]] of Object.entries(ABUSES)) {
  t.test(`${title} is refused by each of ${ROUTES.length} routes`, async (t) => {
    t.same(unmatched(await Promise.all(ROUTES.map(abuse)), expected), []);
  });
}

t.test('a body that would swell in memory is refused before it is parsed', async (t) => {
  t.match(await send('/eviction/sync', '['.repeat(60 * 2 ** 20)), /^HTTP\/1.1 400[^]*nested too deeply/);
  t.match(await send('/eviction/sync', `[${'{},'.repeat(20 * 2 ** 20)}{}]`), /^HTTP\/1.1 413[^]*JSON values/);
});

t.test('a sender can finish a body that was refused halfway, and use its connection again', async (t) => {
  const socket = tls.connect({ host: '127.0.0.1', port: service.admissionPort, ca: service.secrets.authority.cert });
  const headers = 'host: test\r\ncontent-type: application/json\r\ntransfer-encoding: chunked';
  socket.write(`POST ${ROUTES.at(-1)} HTTP/1.1\r\n${headers}\r\n\r\n900000\r\n${' '.repeat(0x900000)}\r\n0\r\n\r\n`);
  socket.write('GET / HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\r\n');
  t.match(await text(socket), /^HTTP\/1.1 413[^]*HTTP\/1.1 404/);
});

t.test('nesting in a field that is passed through is refused too', async (t) => {
  const owner = replicaSet();
  owner.spec.template.spec.deep = 'here';
  const body = JSON.stringify(syncRequest(scaler({}, { p0: 1 }), [budget(), deployment(), owner, pod('p0')]));
  t.match(
    await send('/eviction/sync?now=2026-01-01T12:00:00Z', body.replace('"here"', nested(10_000))),
    /^HTTP\/1.1 400[^]*nested too deeply/,
  );
});

t.test('several requests for 5,000 pods at once are all answered, with a token or without', async (t) => {
  const body = Buffer.from(JSON.stringify(bigSyncRequest(5000)));
  await calm();
  /** On a slow machine, one can use up the 5 seconds that it may wait. Only then may it be told to come back. */
  async function statusOf(token) {
    const start = Date.now();
    const ask = async () => (await send('/eviction/sync', body, { token })).slice(9, 12);
    const status = await ask();
    return status === '429' && Date.now() - start >= 5000 ? ask() : status;
  }
  t.same(await Promise.all([HOOK_TOKEN, HOOK_TOKEN, ''].map(statusOf)), ['200', '200', '200']);
});

t.test('callers with no token who take all their room are told to retry, and others are still served', async (t) => {
  const head = (length) =>
    `POST /eviction/sync HTTP/1.1\r\nhost: test\r\ncontent-type: application/json\r\ncontent-length: ${length}\r\n\r\n`;
  await calm();
  // One has the room, a hundred wait, and the last is refused at once.
  const stalled = Array.from({ length: 102 }, () => net.connect(service.port, '127.0.0.1').on('error', () => {}));
  for (const socket of stalled) socket.write(head(63.5 * 2 ** 20));
  const [refusal] = await Promise.race(stalled.map((socket) => once(socket, 'data')));
  t.match(String(refusal), /^HTTP\/1.1 429[^]*retry-after: 1\r[^]*busy/);
  t.match(await send('/eviction/sync', JSON.stringify(bigSyncRequest(300))), /^HTTP\/1.1 200/);
  for (const socket of stalled) socket.destroy();
});

t.test('idle connections with no token are closed to make room, and one that showed a token is not', async (t) => {
  const open = () =>
    tls.connect({ host: '127.0.0.1', port: service.admissionPort, ca: service.secrets.authority.cert });
  function ask(socket, path) {
    socket.write(`GET ${path} HTTP/1.1\r\nhost: test\r\n\r\n`);
    return once(
      socket.on('error', () => {}),
      'data',
    );
  }
  const [trusted, anonymous] = [open(), open()];
  await Promise.all([ask(trusted, ROUTES.at(-1)), ask(anonymous, '/')]);
  const idle = Array.from({ length: 500 }, () => net.connect(service.admissionPort, '127.0.0.1').on('error', () => {}));
  await until('the oldest to be closed', () => anonymous.destroyed, 20);
  await t.resolves(ask(trusted, '/'));
  for (const socket of [trusted, ...idle]) socket.destroy();
});

const TROUBLES = {
  'never answers': () => {},
  throttles: (response) => response.writeHead(429, { 'retry-after': '30' }).end(),
  'answers nonsense': (response) => response.writeHead(200, { 'content-type': 'application/json' }).end('<html>'),
  'is down': () => api.close().closeAllConnections(),
};
for (const [trouble, act] of Object.entries(TROUBLES)) {
  t.test(`while the API server ${trouble}, an eviction is put off and every other webhook allows`, async (t) => {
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
    const failures = () => service.log().split(/allowed unchanged after a failure|put an eviction off/).length;
    const before = failures();
    const ask = (name) => {
      const timeout = name === 'eviction' ? '5s' : '2s';
      return send(`/admit/${ADMISSION_TOKEN}/${name}?timeout=${timeout}`, JSON.stringify(review));
    };
    const answers = await Promise.all(webhooks.map(ask));
    t.same(
      webhooks.filter((_name, index) => !answers[index].includes('"allowed":true')),
      ['eviction'],
    );
    t.match(answers[webhooks.indexOf('eviction')], /"code":429,"message":"Understudy cannot tell yet/);
    await t.resolves(until('those that call the API server to meet the trouble', () => failures() >= before + 3, 10));
    // Its own deadline answered, not the 10 s after which an API call gives up.
    if (trouble === 'never answers') t.match(service.log(), 'no verdict in 1500 ms');
    // It did not wait to try again.
    if (trouble === 'throttles') t.match(service.log(), 'the API server answered 429');
  });
}

t.test(`a body that never ends is refused by each of ${ROUTES.length} routes`, async (t) => {
  t.same(unmatched(await neverEnding, /^HTTP\/1.1 408/), []);
});

t.test('a connection that never finishes its handshake or its headers is closed', async (t) => {
  await t.resolves(until('both to close', () => neverSpeaking.every((socket) => socket.destroyed), 5));
});

t.test('the service is still the same process, and healthy', async (t) => {
  t.equal((await fetch(`${service.url}/healthz`)).status, 200);
});
