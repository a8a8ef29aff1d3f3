// The real ports, with short timeouts in place of the real ones.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import tls from 'node:tls';
import t from 'tap';
import Type from 'typebox';
import { features } from '../../../hooks/features.js';
import { completeSecrets, writeSecrets } from '../../../hooks/installation/secrets.js';
import { listen, TIMEOUTS } from '../../../hooks/server/listen.js';
import { readSettings } from '../../../hooks/server/settings.js';
import { Turns } from '../../../hooks/server/turns.js';
import { scratch } from '../../rig/files.js';
import { ROOT } from '../../rig/processes.js';
import { ADMISSION_TOKEN, HOOK_TOKEN, routeNames, testService } from '../../support/service.js';

const TLS_DIR = scratch();
const secrets = await completeSecrets({}, ['127.0.0.1'], Date.now());
writeSecrets(secrets, TLS_DIR);

const limited = (ms) => ({
  handshakeTimeout: ms,
  headersTimeout: ms,
  requestTimeout: ms,
  connectionsCheckingInterval: 20,
});

async function listening(t, timeouts) {
  const service = testService(features);
  const settings = readSettings({ TLS_DIR, PORT: '0', TLS_PORT: '0', ADMISSION_PORT: '0' });
  t.teardown(await listen(service, settings, { ...TIMEOUTS, ...timeouts }));
  return service.logs.find(({ msg }) => msg === 'listening');
}

const plain = (port) => net.connect(port, '127.0.0.1');
const secure = (port) => tls.connect({ host: '127.0.0.1', port, ca: secrets.authority.cert });
const HEADERS = `host: a\r\nconnection: close\r\ncontent-type: application/json\r\nauthorization: Bearer ${HOOK_TOKEN}`;
function post(socket, path, body, length = body.length) {
  socket.write(`POST ${path} HTTP/1.1\r\n${HEADERS}\r\ncontent-length: ${length}\r\n\r\n${body}`);
  return text(socket);
}

t.test('a body that never ends is refused by each route', async (t) => {
  const { port, admissionPort } = await listening(t, { hooks: limited(1500), admission: limited(1500) });
  const { hooks, webhooks } = routeNames();
  const answers = await Promise.all([
    ...hooks.map((path) => post(plain(port), path, '{"parent":', 99)),
    ...webhooks.map((name) => post(secure(admissionPort), `/admit/${ADMISSION_TOKEN}/${name}`, '{"request":', 99)),
  ]);
  t.same([...new Set(answers.map((answer) => answer.slice(0, 12)))], ['HTTP/1.1 408']);
});

t.test('a connection that never finishes its handshake or its headers is closed', async (t) => {
  const { port, tlsPort, admissionPort } = await listening(t, { hooks: limited(50), admission: limited(50) });
  const sockets = [port, tlsPort, admissionPort].map(plain);
  sockets[0].write('POST /');
  await t.resolves(Promise.all(sockets.map((socket) => once(socket.resume(), 'close'))));
});

t.test("the hooks' timeouts do not end a connection of the API server that is slow, or not needed yet", async (t) => {
  const { port, admissionPort } = await listening(t, { hooks: limited(100), unusedMs: 60_000 });
  const [beforeHandshake, unused] = [plain(admissionPort), secure(admissionPort)];
  await once(plain(port).resume(), 'close');
  const late = tls.connect({ socket: beforeHandshake, host: '127.0.0.1', ca: secrets.authority.cert });
  for (const socket of [late, unused]) t.match(await post(socket, '/missing', '{}'), /^HTTP\/1.1 404/);
});

t.test(
  'a connection to the admission port that brings no call is told to try again, and a used one stays',
  async (t) => {
    const { admissionPort } = await listening(t, { unusedMs: 300 });
    const used = secure(admissionPort);
    used.write('GET /missing HTTP/1.1\r\nhost: a\r\n\r\n');
    await once(used, 'readable');
    t.match(await text(secure(admissionPort)), /^HTTP\/1.1 503 .*\r\nRetry-After: 0\r\n/);
    t.same((await post(used, '/missing', '{}')).match(/HTTP\/1.1 \d+/g), ['HTTP/1.1 404', 'HTTP/1.1 404']);
  },
);

t.test('the API server gives a call or an idle connection up before the admission port does', async (t) => {
  const webhooks = readFileSync(join(ROOT, 'manifests/eviction/webhooks.yaml'), 'utf8');
  const waitMs = 1000 * Math.max(...webhooks.match(/(?<=timeoutSeconds: )\d+/g));
  const { handshakeTimeout, headersTimeout, requestTimeout, keepAliveTimeout } = TIMEOUTS.admission;
  t.ok(handshakeTimeout > waitMs);
  t.ok(Math.min(headersTimeout, requestTimeout, keepAliveTimeout) >= 90_000 + waitMs);
});

t.test('a crowd of hook calls does not go ahead of a webhook', async (t) => {
  const handled = [];
  const service = testService([
    (host) => {
      host.pureHook('/note', Type.Unknown(), () => ({ count: handled.push('hook') }));
      host.webhook('allow', Type.Unknown(), () => (handled.push('webhook'), {}));
    },
  ]);
  await service.warmUp();
  const crowd = Promise.all(Array.from({ length: 100 }, () => service.hook('/note', {})));
  while (handled.length === 0) await nextTurn();
  await service.admit('allow', { object: {} });
  t.ok(handled.length < 20, `${handled.length} were handled by then`);
  t.equal((await crowd).length, 100);
});

t.test('after a new connection, hooks pause for three times as long as the last one took', async (t) => {
  let now = 0;
  t.capture(performance, 'now', () => now);
  const timers = t.capture(globalThis, 'setTimeout');
  const turns = new Turns();
  let answered = 0;
  turns.noteConnection();
  const crowd = Promise.all(Array.from({ length: 30 }, () => turns.take(() => ((now += 10), answered++))));
  for (let turn = 0; turn < 10; turn++) await nextTurn();
  const [[resume, pauseMs]] = timers.args();
  t.same([answered, pauseMs], [1, 30]);
  resume();
  await crowd;
  t.same(timers.args(), [], 'with no new connection, they do not pause again');
});

t.test('a hook that fails, or that waits, holds up no other', async (t) => {
  const turns = new Turns();
  void turns.take(() => new Promise(() => {}));
  await t.rejects(turns.take(() => JSON.parse('{')));
  t.equal(await turns.take(() => 1), 1);
});
