// Finds the cluster and the credentials for it, in the order that kubectl does.
import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { BadInput, quote } from '../../schemas/validate.js';

export interface Source {
  kubeconfig?: string;
  context?: string;
}

export interface Credentials {
  server: string;
  namespace: string;
  /** What a request needs right now: tokens expire. It names an agent only if there is a proxy. */
  options(): Promise<RequestOptions>;
}

export async function findCredentials(source: Source): Promise<Credentials> {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (source.kubeconfig || KUBECONFIG || existsSync(join(homedir(), '.kube', 'config'))) return fromKubeconfig(source);
  if (host) return fromServiceAccount(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`);
  // The library would fall back to whatever listens on localhost:8080.
  throw new BadInput('found no cluster: pass --kubeconfig, or set KUBECONFIG');
}

/** This takes only the library's token refresh. Its KubeConfig loads every API model, which is 40 MiB for each replica. */
function fromServiceAccount(server: string): Credentials {
  const directory = process.env.SERVICE_ACCOUNT_DIR || '/var/run/secrets/kubernetes.io/serviceaccount';
  const read = (name: string) => readFileSync(join(directory, name), 'utf8');
  const user = { name: 'pod', authProvider: { config: { tokenFile: join(directory, 'token') } } };
  const auth = new FileAuth();
  return {
    server,
    namespace: read('namespace').trim(),
    async options() {
      const options = { ca: read('ca.crt'), headers: {} };
      await auth.applyAuthentication(user, options);
      return options;
    },
  };
}

async function fromKubeconfig({ kubeconfig, context }: Source): Promise<Credentials> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault();
  } catch (error) {
    // Later lines quote the file, which holds credentials.
    throw new BadInput(`cannot read the kubeconfig: ${(error as Error).message.split('\n')[0]}`);
  }

  if (context) config.setCurrentContext(context);
  const current = config.getCurrentContext() ?? '';
  const cluster = config.getCurrentCluster();
  if (!cluster) {
    const known = config.getContexts().map(({ name }) => name);
    throw new BadInput(`the kubeconfig has no context ${quote(current)}; it has: ${known.join(', ')}`);
  }
  return {
    server: cluster.server.replace(/\/$/, ''),
    namespace: config.getContextObject(current)?.namespace ?? 'default',
    async options() {
      const options: RequestOptions = {};
      await config.applyToHTTPSOptions(options);
      return cluster.proxyUrl ? options : { ...options, agent: undefined };
    },
  };
}
