// Opens the service's ports, and closes them without dropping a request.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { BadInput } from '../../schemas/validate.js';
import { followKeyPair, readKeyPair } from './certificate.js';
import { limitAnonymousConnections } from './connections.js';
import { followIdleConnections } from './idle.js';
import { shedLoad } from './load.js';
import { expiryMetric } from './metrics.js';
import type { Service } from './service.js';
import type { Settings } from './settings.js';

const TIMEOUTS = {
  headersTimeout: 5000,
  requestTimeout: 10_000,
  connectionsCheckingInterval: 1000,
  // Longer than Go's 90 s, so that the caller closes an idle connection first and never writes to a closed one.
  keepAliveTimeout: 100_000,
};
const SHUTDOWN_GRACE_MS = 15_000;

/** Resolves, once every port is open, with the function that shuts the service down. */
export async function listen(service: Service, settings: Settings): Promise<() => Promise<void>> {
  const { hooks, admission } = service;
  // With no token set, there is nobody to give way to.
  if (settings.hookToken || settings.admissionToken) shedLoad(hooks, service.hasToken);
  await service.warmUp();
  const toHooks: http.RequestListener = (request, response) => hooks.routing(request, response);
  const toAdmission: http.RequestListener = (request, response) => admission.routing(request, response);

  let dismissIdle = async () => {};
  const servers = [await open('PORT', settings.port, http.createServer(TIMEOUTS, toHooks))];
  if (settings.tlsDir) {
    const pair = readKeyPair(settings.tlsDir);
    const options = { ...TIMEOUTS, ...pair, handshakeTimeout: 5000 };
    const forAdmission = https.createServer(options, toAdmission);
    // The API server keeps a connection that it has opened and not needed. Node would soon end that with a 408.
    dismissIdle = followIdleConnections(forAdmission, TIMEOUTS.headersTimeout - 1000);
    const secure = [
      await open('TLS_PORT', settings.tlsPort, https.createServer(options, toHooks)),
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
    limitAnonymousConnections(server, service.hasToken);
    // With no host, Node listens on `::`, or on 0.0.0.0 where IPv6 is off.
    await once(server.listen(port, settings.host === '::' ? undefined : settings.host), 'listening').catch(
      (error: Error) => {
        throw new BadInput(`cannot listen on ${setting} ${port}: ${error.message}`);
      },
    );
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
