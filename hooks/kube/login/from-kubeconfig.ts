// Prepares a kubeconfig's context for the library, and adds what kubectl does and the library does not.
import { existsSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import {
  type Cluster,
  newClusters,
  newUsers,
  type User as Account,
} from '@kubernetes/client-node/dist/config_types.js';
import type { User } from '../../../schemas/kubeconfig.js';
import { BadInput, quote } from '../../../schemas/validate.js';
import { readContext } from './kubeconfig.js';
import { runPlugin } from './plugin.js';
import { proxyFromEnvironment } from './proxy.js';
import { type Credentials, logIn } from './login.js';

/** kubectl runs no plugin for a user that has one of these. */
const OWN_CREDENTIALS = [
  'token',
  'tokenFile',
  'token-file',
  'username',
  'client-certificate',
  'client-certificate-data',
] as const;

export function fromKubeconfig(paths: string[], context?: string): Credentials {
  const { cluster, user, namespace } = readContext(paths, context);
  const server = (cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`).replace(/\/+$/, '');
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new BadInput(`the kubeconfig's server ${quote(cluster.server)} is not an https URL`);
  }
  const proxy = cluster['proxy-url'] || proxyFromEnvironment(new URL(server), process.env);
  if (proxy && !URL.canParse(proxy)) throw new BadInput("the kubeconfig's proxy-url is not a URL");
  // kubectl lets a SOCKS proxy look the name up, which a private cluster needs. The library calls that socks5h.
  const target = { ...cluster, server, 'proxy-url': proxy?.replace(/^socks5:/, 'socks5h:') };
  const plugin = OWN_CREDENTIALS.some((field) => user[field]) ? undefined : user.exec;

  return {
    server,
    namespace,
    proxy: proxy && new URL(proxy).host,
    async logIn() {
      const issued = plugin && (await runPlugin(plugin, cluster));
      const file = user.tokenFile || user['token-file'];
      // The library reads the file only if it gets no token.
      const token = issued?.token ?? (file && existsSync(file) ? undefined : user.token);
      const account = { password: '', ...user, as: user.as || undefined, exec: undefined, token, 'token-file': file };
      try {
        const login = await logIn(
          newClusters([{ name: 'cluster', cluster: target }])[0] as Cluster,
          newUsers([{ name: 'user', user: account }])[0] as Account,
          { cert: issued?.clientCertificateData, key: issued?.clientKeyData, headers: impersonationHeaders(user) },
        );
        return issued ? { ...login, expiresAt: Date.parse(issued.expirationTimestamp ?? '') || Infinity } : login;
      } catch (cause) {
        throw new BadInput(`cannot load the kubeconfig's credentials: ${(cause as Error).message}`, { cause });
      }
    },
  };
}

/** The library sends only the user's name. */
function impersonationHeaders(user: User): OutgoingHttpHeaders {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  const headers: [string, string | string[] | undefined][] = [
    ['impersonate-uid', user['as-uid']],
    ['impersonate-group', user['as-groups']],
    ...extras.map(([key, values]): [string, string[]] => [`impersonate-extra-${encodeURIComponent(key)}`, values]),
  ];
  return Object.fromEntries(headers.filter(([, value]) => value?.length));
}
