// A stub of the API server on loopback, and kubeconfig files for it.
import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import * as x509 from '@peculiar/x509';
import { newAuthority, newCertificate } from '../../hooks/installation/certificates.js';
import { toYaml } from '../../hooks/kube/yaml.js';
import { scratch } from '../rig/files.js';

/** A name that only a test's own proxy knows. */
export const PRIVATE_HOST = 'api.cluster.test';

export const authority = await newAuthority(Date.now());
export const pair = await newCertificate(authority, ['127.0.0.1', PRIVATE_HOST], Date.now());
export const base64 = (text) => Buffer.from(text).toString('base64');

/** A CA that another one has signed, and a server's keys under it. */
export async function underIntermediate() {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const [root, keys] = await Promise.all([1, 2].map(() => crypto.subtle.generateKey(algorithm, true, ['sign'])));
  const certificate = await x509.X509CertificateGenerator.create({
    subject: 'CN=intermediate',
    issuer: 'CN=root',
    publicKey: keys.publicKey,
    signingKey: root.privateKey,
    signingAlgorithm: algorithm,
    extensions: [new x509.BasicConstraintsExtension(true)],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  const intermediate = { cert: certificate.toString('pem'), key };
  return {
    cluster: { 'certificate-authority-data': base64(intermediate.cert) },
    keys: await newCertificate(intermediate, ['127.0.0.1'], Date.now()),
  };
}

/** A SOCKS proxy that leads to `port` on loopback, whatever it is asked for. `asked` fills up. */
export async function socksProxy(port) {
  const asked = [];
  const proxy = net.createServer(async (client) => {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    asked.push(String(await once(client, 'data')));
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    pipeline(client, net.connect(port, '127.0.0.1'), client, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  return { url: `socks5://127.0.0.1:${proxy.address().port}`, asked };
}

export async function listening(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return server.address().port;
}

export const respond = (response, status, headers = {}, body = {}) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** `answer(response, request, count)` plays the server. `requests` fills up. */
export async function apiServer(t, answer = (response, _request, _count) => respond(response, 200), keys = pair) {
  const requests = [];
  const server = https.createServer({ ...keys, requestCert: true, rejectUnauthorized: false }, (request, response) => {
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
