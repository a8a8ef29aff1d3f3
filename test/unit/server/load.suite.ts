import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import Type from 'typebox';
import { limitAnonymousConnections } from '../../../hooks/server/connections.js';
import { shedLoad } from '../../../hooks/server/load.js';
import { until } from '../../rig/processes.js';
import { ADMISSION_TOKEN, HOOK_TOKEN, testService } from '../../support/service.js';

const LARGE = JSON.stringify(['x'.repeat(2 ** 18)]);
const REVIEW = { apiVersion: 'admission.k8s.io/v1', request: { uid: 'u', object: {} } };
const WEBHOOK = `/admit/${ADMISSION_TOKEN}/allow`;

/** `handled` fills up with the bodies that reached `/note`. `/copies` answers with 20 MiB. */
function small() {
  const handled = [];
  const service = testService([
    (host) => {
      host.pureHook('/note', Type.Unknown(), (body) => ({ count: handled.push(body) }));
      host.pureHook('/copies', Type.Unknown(), () => Array(80).fill(LARGE));
      host.webhook('allow', Type.Unknown(), () => (handled.push('webhook'), {}));
    },
  ]);
  return { ...service, handled };
}

/** Gives a function that starts a request on a connection of its own, and resolves when the app has its headers. */
async function opened(t, app) {
  await app.listen({ host: '127.0.0.1', port: 0 });
  t.teardown(() => app.server.close().closeAllConnections());
  return async (path, body, { token = '', length = body.length } = {}) => {
    const socket = connect(app.server.address().port, '127.0.0.1').on('error', () => {});
    const headers = `host: a\r\nconnection: close\r\ncontent-type: application/json\r\nauthorization: Bearer ${token}`;
    socket.write(`POST ${path} HTTP/1.1\r\n${headers}\r\ncontent-length: ${length}\r\n\r\n${body}`);
    const [request] = await once(app.server, 'request');
    return { socket, request, status: async () => (await text(socket)).slice(9, 12) };
  };
}

t.test('a large body is not read until the one before it has arrived, or its sender has hung up', async (t) => {
  const post = await opened(t, small().hooks);
  const stalled = await post('/note', '[', { length: 2 ** 20 });
  const [gone, waiting] = [await post('/note', '[', { length: 2 ** 20 }), await post('/note', LARGE)];
  gone.socket.destroy();

  t.equal(await (await post('/note', LARGE, { token: HOOK_TOKEN })).status(), '200', 'a caller with a token goes on');
  t.equal(await (await post('/note', '[]')).status(), '200', 'so does a small request');
  t.equal(await (await post('/note', '', { length: 2 ** 27 })).status(), '413', 'one over the limit does not wait');
  t.notOk(waiting.request.readableDidRead);

  stalled.socket.destroy();
  t.equal(await waiting.status(), '200');
});

t.test('a hook that has waited for five seconds is told to retry', async (t) => {
  const post = await opened(t, small().hooks);
  await post('/note', '[', { length: 2 ** 20 });
  const timers = t.capture(globalThis, 'setTimeout', setTimeout);
  const waiting = await post('/note', LARGE);
  await nextTurn();
  const [onTimeout] = timers.args().find(([, ms]) => ms === 5000);
  onTimeout();
  t.equal(await waiting.status(), '429');
});

t.test('a large webhook body waits and is not refused, and a small one does not wait', async (t) => {
  const post = await opened(t, small().admission);
  const stalled = [await post(WEBHOOK, '{', { length: 2 ** 20 }), await post(WEBHOOK, '{', { length: 2 ** 20 })];
  const waiting = await post(WEBHOOK, JSON.stringify({ ...REVIEW, padding: LARGE }));
  t.equal(await (await post(WEBHOOK, JSON.stringify(REVIEW))).status(), '200');
  t.equal(await (await post('/elsewhere', '{', { length: 2 ** 20 })).status(), '404', 'a stranger takes no place');
  t.notOk(waiting.request.readableDidRead);
  stalled[0].socket.destroy();
  t.equal(await waiting.status(), '200');
});

t.test('an answer that nobody reads keeps the next large one waiting, until its connection is closed', async (t) => {
  const timeouts = [];
  t.capture(AbortSignal, 'timeout', () => timeouts[timeouts.push(new AbortController()) - 1].signal);
  const post = await opened(t, small().hooks);
  const unread = await post('/copies', '{}');
  const next = await post('/copies', '{}');
  t.equal(await (await post('/note', '{}')).status(), '200');
  t.equal(next.request.socket.bytesWritten, 0);
  timeouts[0].abort();
  t.equal(await next.status(), '200');
  t.ok(unread.request.socket.destroyed);
});

t.test('a crowd of small hook calls goes ahead of neither a webhook nor a caller with a token', async (t) => {
  const service = small();
  await service.warmUp();
  const crowd = Promise.all(
    Array.from({ length: 100 }, () => service.hooks.inject({ method: 'POST', url: '/note', payload: {} })),
  );
  while (service.handled.length === 0) await nextTurn();
  await Promise.all([service.admit('allow', { object: {} }), service.hook('/note', ['token'])]);
  t.ok(service.handled.length < 20, `${service.handled.length} were handled by then`);
  t.same([...new Set((await crowd).map(({ statusCode }) => statusCode))], [200]);
});

t.test('while the thread is behind, only hook calls with no token are refused', async (t) => {
  const service = small();
  shedLoad(service.hooks, service.hasToken);
  await service.warmUp();
  t.teardown(() => service.hooks.close());
  const anonymous = () => service.hooks.inject({ method: 'POST', url: '/note', payload: {} });
  while (!service.hooks.isUnderPressure()) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    await sleep(1);
  }
  const answers = await Promise.all([
    anonymous(),
    service.hooks.inject('/readyz'),
    service.hook('/note', ['token']),
    service.admit('allow', { object: {} }),
  ]);
  t.match(answers.slice(0, 2), [{ statusCode: 429, headers: { 'retry-after': '1' } }, { statusCode: 200 }]);
  t.same(new Set(service.handled.flat()), new Set(['token', 'webhook']));
  await t.resolves(until('the refusals to end', async () => (await anonymous()).statusCode === 200));
});

t.test('too many connections close the oldest one that has shown no token', async (t) => {
  const server = createServer((_request, response) => response.end());
  limitAnonymousConnections(server, ({ url }) => url === '/token', 2);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  function ask(socket, path) {
    socket.write(`GET ${path} HTTP/1.1\r\nhost: a\r\n\r\n`);
    return once(socket.resume(), 'data');
  }
  async function open(path) {
    const socket = connect(server.address().port, '127.0.0.1');
    await ask(socket, path);
    return socket;
  }
  const [trusted, oldest, newer] = [await open('/token'), await open('/'), await open('/')];
  await Promise.all([once(oldest, 'close'), open('/')]);
  await t.resolves(Promise.all([ask(trusted, '/'), ask(newer, '/')]));
});
