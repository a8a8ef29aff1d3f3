// The built service as a process: start, shutdown, certificates and alerts.
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import tls from 'node:tls';
import t from 'tap';
import { completeSecrets, writeSecrets } from '../../hooks/installation/secrets.js';
import { readKeyPair } from '../../hooks/server/certificate.js';
import { asPod, scratch } from '../rig/files.js';
import { BIN, ROOT, run, until } from '../rig/processes.js';
import { program } from '../rig/programs.js';
import { apiServer, authority, respond } from '../support/api-server.js';
import { evictions } from '../support/evictions.js';
import { serve } from '../support/serve.js';
import { ADMISSION_TOKEN } from '../support/service.js';

const DAY_MS = 86_400_000;

const service = await serve({ tls: true });
t.teardown(() => service.stop());
// Much of their time is spent waiting.
t.jobs = 5;

t.test('SIGTERM turns readiness off, lets a request in flight finish, and exits 0', async (t) => {
  const service = await serve({ env: { SHUTDOWN_DELAY_SECONDS: '2' } });
  t.same([(await fetch(`${service.url}/healthz`)).status, (await fetch(`${service.url}/readyz`)).status], [200, 200]);
  const request = http.request(`${service.url}/eviction/sync`, {
    method: 'POST',
    // This agent never closes a connection itself.
    agent: new http.Agent({ keepAlive: true }),
    headers: { 'content-type': 'application/json' },
  });
  request.write('{"parent":');
  const exited = service.stop('SIGTERM');
  await until('a 503', async () => (await fetch(`${service.url}/readyz`)).status === 503);
  await until('the port to close', () =>
    fetch(`${service.url}/healthz`).then(
      () => false,
      () => true,
    ),
  );
  request.end('{"metadata":{"namespace":"a","name":"b"}}}');
  t.equal((await once(request, 'response'))[0].resume().statusCode, 200);
  await until('the idle connection to be closed', () => request.socket.destroyed, 8);
  t.equal(await exited, 0);
});

/** A service whose API server knows no object, and a caller that keeps its connections alive, as the API server does. */
async function withWebhooks(t, env) {
  const api = await apiServer(t, (response) => respond(response, 404));
  const account = asPod(api.directory, { server: api.cluster.server, ca: authority.cert, token: 'token' });
  const service = await serve({ tls: true, env: { ADMISSION_TOKEN, ...account, ...env } });
  t.teardown(() => service.stop());
  return { api, service, evict: evictions(t, service) };
}

t.test('a new replica has logged in before it is ready, and decides its first calls', async (t) => {
  const { api, service, evict } = await withWebhooks(t);
  t.match(api.requests, [{ authorization: 'Bearer token' }]);
  await Promise.all(Array.from({ length: 30 }, evict));
  t.ok(api.requests.length > 1, 'the webhook read the cluster');
  t.notMatch(service.log(), 'allowed unchanged after a failure');
});

t.test('a stopping replica has its callers give up their connections, so that it closes none in use', async (t) => {
  const { service, evict } = await withWebhooks(t, { SHUTDOWN_DELAY_SECONDS: '3' });
  const evictAll = () => Promise.all(Array.from({ length: 30 }, evict));
  const before = await evictAll();
  t.ok(before.every(({ headers }) => headers.connection === 'keep-alive'));

  const exited = service.stop('SIGTERM');
  await until('a 503', async () => (await fetch(`${service.url}/readyz`)).status === 503);
  // The Service now sends new connections elsewhere, but those that are open still lead here.
  const after = await evictAll();
  t.same([...new Set(after.map(({ statusCode, headers }) => `${statusCode} ${headers.connection}`))], ['200 close']);
  t.equal((await fetch(`${service.url}/healthz`)).headers.get('connection'), 'close', 'on the hook port too');
  t.equal(await exited, 0);
});

/** A connection to the admission port, and all that it has been sent. It stays open for writing until it is ended. */
async function connection({ admissionPort: port, secrets }) {
  const socket = tls.connect({ host: '127.0.0.1', port, ca: secrets.authority.cert, allowHalfOpen: true });
  await once(socket, 'secureConnect');
  const self = { socket, received: '', ended: once(socket, 'end') };
  socket.on('data', (data) => (self.received += data));
  return self;
}
const CALL = 'GET /missing HTTP/1.1\r\nHost: understudy\r\n\r\n';
const TRY_AGAIN = /HTTP\/1.1 503 .*\r\nRetry-After: 0\r\n/;

t.test('a stopping replica tells its idle connections to try again, and survives a call on them', async (t) => {
  const { service } = await withWebhooks(t);
  const [used, unused] = [await connection(service), await connection(service)];
  used.socket.write(CALL);
  await until('the answer', () => used.received);
  const exited = service.stop('SIGTERM');
  for (const one of [used, unused]) {
    await one.ended;
    t.match(one.received, TRY_AGAIN);
    one.socket.end(CALL);
  }
  t.equal(await exited, 0);
});

t.test('a fault at start is one line that names it', async (t) => {
  for (const [env, message] of [
    [{ PORT: 'http' }, /PORT must be a whole number/],
    [{ PORT: service.port }, /cannot listen on PORT \d+: .*EADDRINUSE/],
    [{ PORT: '0', TLS_DIR: '/nowhere' }, /TLS_DIR must hold a matching tls.crt and tls.key: ENOENT/],
    [
      { HOOK_TOKEN: 'ab'.repeat(16), KUBECONFIG: '', HOME: '/nowhere', KUBERNETES_SERVICE_HOST: '' },
      /found no cluster/,
    ],
  ]) {
    const { code, stderr } = await run(process.execPath, [BIN, 'serve'], { env });
    t.same([code, stderr.trim().split('\n').length], [2, 1]);
    t.match(stderr, message);
  }
});

t.test('a renewed certificate is served with no restart, and a broken one is passed over', async (t) => {
  async function served(port) {
    const socket = tls.connect({ host: '127.0.0.1', port, ca: service.secrets.authority.cert });
    await once(socket, 'secureConnect');
    const { serialNumber } = socket.getPeerCertificate();
    socket.destroy();
    return serialNumber;
  }
  const serialOf = ({ server }) => new X509Certificate(server.cert).serialNumber;

  writeFileSync(join(service.directory, 'tls.key'), 'half a key');
  await until('a complaint', () => service.log().includes('keeping the current certificate'));
  t.equal(await served(service.admissionPort), serialOf(service.secrets));

  const renewed = await completeSecrets({ ...service.secrets, server: undefined }, ['127.0.0.1'], Date.now() + 60_000);
  writeSecrets(renewed, service.directory);
  await until('a reload', () => service.log().includes('certificate reloaded'));
  t.same([await served(service.tlsPort), await served(service.admissionPort)], [serialOf(renewed), serialOf(renewed)]);
  const expiry = Date.parse(new X509Certificate(renewed.server.cert).validTo) / 1000;
  t.match(await (await fetch(`${service.url}/metrics`)).text(), `certificate_expiry_timestamp_seconds ${expiry}`);
});

t.test('an empty certificate, or a key that belongs to another one, is refused', async (t) => {
  const { authority, server } = service.secrets;
  const directory = scratch();
  for (const pair of [
    { ...server, cert: '' },
    { ...server, key: authority.key },
  ]) {
    writeSecrets({ ...service.secrets, server: pair }, directory);
    t.throws(() => readKeyPair(directory), { message: 'TLS_DIR must hold a matching tls.crt and tls.key' });
  }
});

t.test(
  'install keeps a certificate until its last year, or until the host changes, and always keeps the CA',
  async (t) => {
    const first = await completeSecrets({}, ['a.example'], Date.now());
    const again = (host, days) => completeSecrets(first, [host], Date.now() + days * DAY_MS);
    t.same(await again('a.example', 700), first);
    for (const next of [await again('a.example', 740), await again('b.example', 0)]) {
      t.not(next.server.cert, first.server.cert);
      t.same([next.authority, next.tokens], [first.authority, first.tokens]);
    }
  },
);

t.test('the alerts fire when they should, on metrics that the service has', async (t) => {
  const promtool = await program('promtool');
  t.match(await run(promtool, ['check', 'rules', 'manifests/monitoring/alerts.yaml']), { code: 0 });
  t.match(await run(promtool, ['test', 'rules', 'test/program/alerts.yaml']), { code: 0, stdout: /SUCCESS/ });

  const { service } = await withWebhooks(t);
  const scrape = async () => (await fetch(`${service.url}/metrics`)).text();
  t.notMatch(await scrape(), /understudy_(volume|resources|crashloop)_/, 'a feature that is off has none');
  for (const path of ['/volumes/pods/sync', '/crashloop/customize'])
    await fetch(service.url + path, { method: 'POST' });
  await evictions(t, service, 'resources')();
  const metrics = await scrape();
  const names = readFileSync(join(ROOT, 'manifests/monitoring/alerts.yaml'), 'utf8').match(/understudy_\w+/g);
  t.same(
    names.filter((name) => !metrics.includes(`# TYPE ${name.replace(/_count$/, '')} `)),
    [],
  );
});
