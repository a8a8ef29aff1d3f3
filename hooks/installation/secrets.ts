// The tokens and the certificate: kept where they exist, created where they do not.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OURS } from '../../schemas/crd.js';
import type { Kube } from '../kube/client.js';
import type { KeyPair } from '../server/certificate.js';
import { isStillValid, newAuthority, newCertificate } from './certificates.js';
import type { Manifest } from './manifests.js';

export const SECRETS = { apiVersion: 'v1', resource: 'secrets' };

export const SECRET_NAMES = {
  tokens: 'understudy-tokens',
  authority: 'understudy-ca',
  server: 'understudy-tls',
  settings: 'understudy-settings',
};

export interface Certificates {
  authority: KeyPair;
  server: KeyPair;
}

export interface Secrets extends Certificates {
  tokens: { HOOK_TOKEN: string; ADMISSION_TOKEN: string };
}

/** A Secret's data as text, or undefined if there is no such Secret. */
export async function readSecret(kube: Kube, namespace: string, name: string) {
  const secret = await kube.get<{ data?: Record<string, string> }>({ ...SECRETS, namespace, name });
  return secret && mapValues(secret.data ?? {}, (value) => Buffer.from(value, 'base64').toString());
}

export async function readCertificates(kube: Kube, namespace: string): Promise<Partial<Certificates>> {
  async function readPair(name: string) {
    const { 'tls.crt': cert, 'tls.key': key } = (await readSecret(kube, namespace, name)) ?? {};
    return cert && key ? { cert, key } : undefined;
  }
  return { authority: await readPair(SECRET_NAMES.authority), server: await readPair(SECRET_NAMES.server) };
}

export async function readSecrets(kube: Kube, namespace: string): Promise<Partial<Secrets>> {
  const { HOOK_TOKEN, ADMISSION_TOKEN } = (await readSecret(kube, namespace, SECRET_NAMES.tokens)) ?? {};
  const tokens = HOOK_TOKEN && ADMISSION_TOKEN ? { HOOK_TOKEN, ADMISSION_TOKEN } : undefined;
  return { tokens, ...(await readCertificates(kube, namespace)) };
}

export function newTokens(): Secrets['tokens'] {
  const token = () => randomBytes(24).toString('hex');
  return { HOOK_TOKEN: token(), ADMISSION_TOKEN: token() };
}

export async function completeCertificates(
  kept: Partial<Certificates>,
  hosts: string[],
  now: number,
): Promise<Certificates> {
  const authority = kept.authority ?? (await newAuthority(now));
  if (kept.server && isStillValid(kept.server, authority, hosts, now)) return { authority, server: kept.server };
  return { authority, server: await newCertificate(authority, hosts, now) };
}

export async function completeSecrets(kept: Partial<Secrets>, hosts: string[], now: number): Promise<Secrets> {
  return { tokens: kept.tokens ?? newTokens(), ...(await completeCertificates(kept, hosts, now)) };
}

export const base64 = (text: string) => Buffer.from(text).toString('base64');

export function secretManifest(namespace: string, name: string, data: Record<string, string>): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace, labels: OURS },
    type: 'tls.key' in data ? 'kubernetes.io/tls' : 'Opaque',
    data: mapValues(data, base64),
  };
}

export function certificateManifest(namespace: string, which: keyof Certificates, certificates: Certificates) {
  const { cert, key } = certificates[which];
  const files = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': certificates.authority.cert };
  return secretManifest(namespace, SECRET_NAMES[which], files);
}

/** What a service outside the cluster needs: TLS_DIR's files, and a file of environment variables. */
export function writeSecrets({ tokens, authority, server }: Secrets, directory: string): void {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const environment = Object.entries(tokens).map(([name, value]) => `${name}=${value}\n`);
  const files = {
    'ca.crt': authority.cert,
    'tls.key': server.key,
    'tls.crt': server.cert,
    'tokens.env': environment.join(''),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text, { mode: 0o600 });
}

const mapValues = (map: Record<string, string>, change: (value: string) => string): Record<string, string> =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value)]));
