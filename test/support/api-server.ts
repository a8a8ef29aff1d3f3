// A stub of the API server on loopback, and kubeconfig files for it.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { dirname, join } from 'node:path';
import { newAuthority, newCertificate } from '../../hooks/installation/certificates.js';
import { toYaml } from '../../hooks/kube/yaml.js';
import { scratch } from '../rig/files.js';

/** A name that only a test's own proxy knows. */
export const PRIVATE_HOST = 'api.cluster.test';

export const authority = await newAuthority(Date.now());
export const pair = await newCertificate(authority, ['127.0.0.1', PRIVATE_HOST], Date.now());
export const base64 = (text) => Buffer.from(text).toString('base64');

export async function listening(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return server.address().port;
}

export const respond = (response, status, headers = {}, body = {}) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** `answer(response, request, count)` plays the server. `requests` fills up. */
export async function apiServer(t, answer = (response, _request, _count) => respond(response, 200)) {
  const requests = [];
  const server = https.createServer({ ...pair, requestCert: true, rejectUnauthorized: false }, (request, response) => {
    const { method, url, headers, socket } = request;
    requests.push({ method, url, ...headers, subject: socket.getPeerCertificate().subject?.CN });
    answer(response, request.resume(), requests.length);
  });
  const port = await listening(t, server);
  const directory = scratch();

  function file(name, content) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o700 });
    return path;
  }

  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': base64(authority.cert) };
  const config = (user = {}, clusterFields = {}) => ({
    'current-context': 'main',
    contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
    clusters: [{ name: 'main', cluster: { ...cluster, ...clusterFields } }],
    users: [{ name: 'main', user }],
  });
  const kubeconfig = (user, clusterFields) => file('config', toYaml([config(user, clusterFields)]));
  return { port, directory, requests, file, cluster, config, kubeconfig };
}
