import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import Type from 'typebox';
import { limitAnonymousConnections } from '../../../hooks/server/connections.js';
import { createLanes } from '../../../hooks/server/lanes.js';
import { Pool } from '../../../hooks/server/pool.js';
import { ADMISSION_TOKEN, HOOK_TOKEN, testService } from '../../support/service.js';

const MIB = 2 ** 20;
const BUSY = { statusCode: 429 };

/** A request whose body has not arrived yet. With no length, it is chunked. */
const arriving = (length) => Object.assign(new PassThrough(), { headers: { 'content-length': length } });
const sent = (text) => arriving(Buffer.byteLength(text)).end(text);

/** Parsed, it takes about `mib`, whatever the version of V8. */
const taking = (mib) => sent(JSON.stringify(Array(mib * 8).fill('x'.repeat(MIB / 8))));

/** These have 16 MiB for parsed bodies. */
const smallLanes = () => createLanes(0);

t.test('a pool lets a small request past a large one that waits, and wakes that when there is room', async (t) => {
  const pool = new Pool(16 * MIB);
  t.ok(pool.tryTake(16 * MIB));
  const large = pool.take(2 * MIB, 60_000);
  t.same([await pool.take(MIB, 0), await pool.take(MIB, 0), await pool.take(1, 0)], [true, true, false]);
  pool.giveBack(16 * MIB);
  t.equal(await large, true);
  t.equal(pool.used, 4 * MIB, 'the one that gave up took nothing');
});

t.test('a pool refuses at once when a hundred are waiting', async (t) => {
  const pool = new Pool(0);
  const waiting = Array.from({ length: 100 }, () => pool.take(1, 20));
  t.equal(await Promise.race([pool.take(1, 20), nextTurn('waits')]), false);
  await Promise.all(waiting);
});

t.test('a body is not read until its lane has room, and a sender that hangs up frees its room', async (t) => {
  const { anonymous, hooks, webhooks } = createLanes();
  const stalled = arriving(64 * MIB);
  const first = anonymous.read(stalled);
  const request = taking(2);
  const second = anonymous.read(request);

  for (const lane of [hooks, webhooks]) t.equal((await lane.read(taking(2))).value.length, 16, 'other lanes go on');
  t.same((await anonymous.read(sent('[1]'))).value, [1], 'so do small requests');
  t.notOk(request.readableDidRead);

  stalled.destroy();
  await t.rejects(first, { message: 'the connection closed' });
  t.equal((await second).value.length, 16);
});

t.test('a request that finds no room in time is refused as busy', async (t) => {
  const { webhooks } = createLanes();
  for (const request of [arriving(8 * MIB), arriving()]) webhooks.read(request);
  await t.rejects(webhooks.read(taking(2)), BUSY);
});

t.test('a chunked body is read whole, up to the limit', async (t) => {
  const { webhooks } = createLanes();
  const request = arriving();
  const read = webhooks.read(request);
  for (const chunk of ['["a', 'bc', 'd"', ',1]']) await nextTurn(request.write(chunk));
  request.end();
  t.same((await read).value, ['abcd', 1]);

  const endless = arriving();
  endless.write(' '.repeat(8 * MIB + 1));
  await t.rejects(webhooks.read(endless), { statusCode: 413, message: 'larger than 8 MiB' });
  t.notOk(endless.destroyed, 'the sender can still be answered');
});

t.test('a body that needs more than the heap allows is refused, and its memory is freed', async (t) => {
  const { hooks } = smallLanes();
  await t.rejects(hooks.read(sent(`[${'{},'.repeat(1e6)}{}]`)), { statusCode: 413, message: '16 MiB of memory' });
  await t.resolves(hooks.read(taking(10)));
});

t.test('parsed bodies count until they are released, and callers with no token give way', async (t) => {
  const { anonymous, hooks, webhooks } = smallLanes();
  const strangers = await anonymous.read(taking(10));
  const held = await hooks.read(taking(10));
  strangers.release();
  await t.rejects(hooks.read(taking(10)), BUSY);
  await t.rejects(anonymous.read(taking(10)), BUSY);
  await t.resolves(webhooks.read(sent('{}')));
  held.release();
  await t.resolves(anonymous.read(taking(10)));
});

t.test('large bodies are parsed in turn, so that they do not all fail together', async (t) => {
  const { hooks } = smallLanes();
  const read = () => hooks.read(taking(12)).then(({ release }) => release());
  await t.resolves(Promise.all([read(), read(), read()]));
});

t.test('a crowd of small requests with no token does not go ahead of one with a token', async (t) => {
  const { anonymous, hooks } = createLanes();
  let done = 0;
  const crowd = Array.from({ length: 50 }, () => anonymous.read(sent('{}')).then(() => done++));
  await nextTurn();
  await hooks.read(sent('{}'));
  t.ok(done < 5, `${done} went first`);
  await Promise.all(crowd);
});

t.test('answers that nobody reads take room until their connection closes, which it does in time', async (t) => {
  const timers = t.capture(globalThis, 'setTimeout', () => ({ unref() {} }));
  const { webhooks } = createLanes();
  const response = Object.assign(new EventEmitter(), { destroy: () => response.emit('close') });
  const answer = ['x'.repeat(9 * MIB)];
  webhooks.serialize(answer, response);
  t.throws(() => webhooks.serialize(answer, new EventEmitter()), BUSY);
  t.ok(webhooks.serialize(answer, { destroyed: true }), 'a closed connection takes none');
  const [[onTimeout]] = timers.args();
  onTimeout();
  t.doesNotThrow(() => webhooks.serialize(answer, new EventEmitter()));
  t.throws(() => webhooks.serialize(Array(4).fill(answer), response), { statusCode: 422, message: 'over 32 MiB' });
});

t.test('each kind of route counts its body for as long as its work runs, and no longer', async (t) => {
  let finish;
  const work = () => new Promise((resolve) => finish.push(() => resolve({})));
  const service = testService([
    (host) => {
      host.pureHook('/pure', Type.Unknown(), () => ({}), work);
      host.clusterHook('/cluster', Type.Unknown(), work);
      host.webhook('late', Type.Unknown(), work);
    },
  ]);
  const pools = t.capture(Pool.prototype, 'giveBack', Reflect.get(Pool.prototype, 'giveBack'));
  const payload = { apiVersion: 'admission.k8s.io/v1', request: { uid: 'u', operation: 'CREATE', object: {} } };
  const headers = { authorization: `Bearer ${HOOK_TOKEN}` };
  for (const [app, url] of [
    [service.hooks, '/pure'],
    [service.hooks, '/cluster'],
    [service.admission, `/admit/${ADMISSION_TOKEN}/late?timeout=1s`],
  ]) {
    finish = [];
    const answer = app.inject({ method: 'POST', url, payload, headers }).then(() => {});
    while (finish.length === 0) await nextTurn();
    if (url !== '/cluster') await answer;
    t.equal(pools().length, 1, 'the bytes are given back');
    finish[0]();
    await answer.then(nextTurn);
    t.equal(pools().length, 1, 'and then the heap');
  }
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
