// Turns a cluster and a user into the options of a request.
import type { RequestOptions } from 'node:https';
import { checkServerIdentity, type SecureContextOptions } from 'node:tls';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';

/** Tokens and certificates in files are rotated, so a login lasts only this long. */
const MAX_AGE_MS = 10_000;

export interface Login {
  /** It names an agent only if there is a proxy. */
  options: RequestOptions;
  expiresAt: number;
  /** The API server has answered it with something other than 401. */
  wasAccepted?: boolean;
}

export interface Credentials {
  server: string;
  namespace: string;
  /** The proxy's host and port. */
  proxy?: string;
  logIn(): Promise<Login>;
}

/** Has the library add the credentials, the TLS options and the proxy to `given`. */
export async function logIn(cluster: Cluster, user: User, given: RequestOptions = {}): Promise<Login> {
  const host = cluster.tlsServerName || new URL(cluster.server).hostname.replace(/^\[|\]$/g, '');
  const options: RequestOptions & SecureContextOptions = {
    ...given,
    // The library's SOCKS agent would check the certificate of an IP address against `localhost`.
    checkServerIdentity: (_host, certificate) => checkServerIdentity(host, certificate),
  };
  // A new one, since an old one would keep the token that it has read.
  const config = new KubeConfig();
  // Without this flag, the library refuses plain HTTP.
  config.loadFromClusterAndUser(
    { ...cluster, skipTLSVerify: cluster.skipTLSVerify || cluster.server.startsWith('http:') },
    user,
  );
  await config.applyToHTTPSOptions(options);
  // kubectl trusts whichever CA it is given, and not only a root.
  options.allowPartialTrustChain = !!options.ca;
  // The library's agent keeps no connection alive, and it sends a token with its file's last newline.
  if (!cluster.proxyUrl) delete options.agent;
  const headers = options.headers as { Authorization?: string };
  headers.Authorization &&= headers.Authorization.replace(/^Bearer\s+/, 'Bearer ').trim();
  return { options, expiresAt: Date.now() + MAX_AGE_MS };
}
