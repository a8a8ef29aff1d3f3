// The tokens and the certificate: kept where they exist, made where they do not.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OURS } from '../../../schemas/crd.js';
import type { Kube } from '../../kube/client.js';
import type { KeyPair } from '../../server/certificate.js';
import { isGood, newAuthority, newCertificate } from './certificates.js';
import type { Manifest } from './manifests.js';

export const SECRET_NAMES = ['understudy-tokens', 'understudy-ca', 'understudy-tls'] as const;

export interface Secrets {
  tokens: { HOOK_TOKEN: string; ADMISSION_TOKEN: string };
  authority: KeyPair;
  server: KeyPair;
}

export async function readSecrets(kube: Kube, namespace: string): Promise<Partial<Secrets>> {
  const [tokens, authority, server] = await Promise.all(
    SECRET_NAMES.map(async (name) => {
      const secret = await kube.get<{ data?: Record<string, string> }>({
        apiVersion: 'v1',
        resource: 'secrets',
        namespace,
        name,
      });
      return (key: string) => Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
    }),
  );
  const pair = (read: typeof server) =>
    read?.('tls.key') ? { cert: read('tls.crt'), key: read('tls.key') } : undefined;
  const [HOOK_TOKEN, ADMISSION_TOKEN] = [tokens?.('HOOK_TOKEN'), tokens?.('ADMISSION_TOKEN')];
  return {
    tokens: HOOK_TOKEN && ADMISSION_TOKEN ? { HOOK_TOKEN, ADMISSION_TOKEN } : undefined,
    authority: pair(authority),
    server: pair(server),
  };
}

export async function completeSecrets(kept: Partial<Secrets>, hosts: string[], now: number): Promise<Secrets> {
  const token = () => randomBytes(24).toString('hex');
  const authority = kept.authority ?? (await newAuthority(now));
  const isCurrent = kept.server && isGood(kept.server, authority, hosts, now);
  return {
    tokens: kept.tokens ?? { HOOK_TOKEN: token(), ADMISSION_TOKEN: token() },
    authority,
    server: (isCurrent && kept.server) || (await newCertificate(authority, hosts, now)),
  };
}

export const base64 = (text: string) => Buffer.from(text).toString('base64');

export function secretManifests({ tokens, authority, server }: Secrets, namespace: string): Manifest[] {
  const files = ({ cert, key }: KeyPair) => ({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert });
  return [tokens, files(authority), files(server)].map((content, index) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: SECRET_NAMES[index] ?? '', namespace, labels: OURS },
    type: content === tokens ? 'Opaque' : 'kubernetes.io/tls',
    data: Object.fromEntries(Object.entries(content).map(([key, value]) => [key, base64(value)])),
  }));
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
