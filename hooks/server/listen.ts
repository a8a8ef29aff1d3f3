// Opens the service's ports, and closes them without dropping a request.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { BadInput } from '../../schemas/validate.js';
import { followKeyPair, readKeyPair } from './certificate.js';
import { followIdleConnections } from './idle.js';
import { expiryMetric } from './metrics.js';
import type { Service } from './service.js';
import type { Settings } from './settings.js';

/** Go closes a connection that has been idle for 90 s. If we closed it first, a call that is on its way would fail. */
const IDLE_MS = 100_000;
/** Go gives a handshake 10 s. */
const COMMON = { handshakeTimeout: 15_000, keepAliveTimeout: IDLE_MS, connectionsCheckingInterval: 1000 };

export const TIMEOUTS = {
  // A busy service reads a large body slowly, and Metacontroller waits 30 s for a sync.
  hooks: { ...COMMON, headersTimeout: 10_000, requestTimeout: 30_000 },
  // A call that we end fails open, so the API server always gives up first.
  admission: { ...COMMON, headersTimeout: IDLE_MS, requestTimeout: IDLE_MS },
  // The API server keeps a connection that it has opened and not needed. If we became the primary meanwhile, its next call
  // for a standby would reach us.
  unusedMs: 2000,
};
/** The kernel lowers it to `net.core.somaxconn`. Past Node's default of 511, a burst of connections would lose seconds. */
const BACKLOG = 65_535;
const SHUTDOWN_GRACE_MS = 15_000;

/** Resolves, once every port is open, with the function that shuts the service down. */
export async function listen(service: Service, settings: Settings, timeouts = TIMEOUTS): Promise<() => Promise<void>> {
  const { hooks, admission } = service;
  await service.warmUp();
  const toHooks: http.RequestListener = (request, response) => hooks.routing(request, response);
  const toAdmission: http.RequestListener = (request, response) => admission.routing(request, response);

  let dismissIdle = async () => {};
  const servers = [await open('PORT', settings.port, http.createServer(timeouts.hooks, toHooks))];
  if (settings.tlsDir) {
    const pair = readKeyPair(settings.tlsDir);
    const forAdmission = https.createServer({ ...timeouts.admission, ...pair }, toAdmission);
    forAdmission.on('connection', service.turns.noteConnection);
    dismissIdle = followIdleConnections(forAdmission, timeouts.unusedMs);
    const secure = [
      await open('TLS_PORT', settings.tlsPort, https.createServer({ ...timeouts.hooks, ...pair }, toHooks)),
      await open('ADMISSION_PORT', settings.admissionPort, forAdmission),
    ];
    const setExpiry = expiryMetric(service.registry);
    setExpiry(pair.cert);
    followKeyPair(settings.tlsDir, pair, hooks.log, (next) => {
      for (const server of secure) server.setSecureContext(next);
      setExpiry(next.cert);
    });
    servers.push(...secure);
  }
  const [port, tlsPort, admissionPort] = servers.map((server) => (server.address() as AddressInfo).port);
  hooks.log.info({ host: settings.host, port, tlsPort, admissionPort }, 'listening');

  async function open<S extends http.Server>(setting: string, port: number, server: S): Promise<S> {
    // With no host, Node listens on `::`, or on 0.0.0.0 where IPv6 is off.
    const host = settings.host === '::' ? undefined : settings.host;
    await once(server.listen({ port, host, backlog: BACKLOG }), 'listening').catch((error: Error) => {
      throw new BadInput(`cannot listen on ${setting} ${port}: ${error.message}`);
    });
    return server;
  }

  return async () => {
    hooks.log.info('stopping');
    service.markStopping();
    // Callers keep coming until the Service's endpoints have caught up.
    await sleep(settings.shutdownDelaySeconds * 1000);
    const limit = setTimeout(() => servers.forEach((server) => server.closeAllConnections()), SHUTDOWN_GRACE_MS);
    await dismissIdle();
    await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
    clearTimeout(limit);
    await Promise.all([hooks.close(), admission.close()]);
  };
}
