// Finds the cluster and the credentials for it, in the order that kubectl does.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { BadInput } from '../../../schemas/validate.js';
import { fromKubeconfig } from './from-kubeconfig.js';
import { type Credentials, logIn } from './login.js';

export interface Source {
  kubeconfig?: string;
  context?: string;
}

export function findCredentials({ kubeconfig, context }: Source): Credentials {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  const candidates = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const paths = kubeconfig ? [kubeconfig] : candidates.filter((path) => existsSync(path));
  if (paths.length > 0) return fromKubeconfig(paths, context);
  // Someone who names a context does not mean the pod's own cluster.
  if (KUBERNETES_SERVICE_HOST && !context) return fromServiceAccount(process.env.SERVICE_ACCOUNT_DIR);
  const remedy = KUBECONFIG ? `no file in KUBECONFIG exists: ${KUBECONFIG}` : 'pass --kubeconfig, or set KUBECONFIG';
  throw new BadInput(`found no cluster: ${remedy}`);
}

function fromServiceAccount(directory: string | undefined): Credentials {
  // The library has no default for it.
  process.env.KUBERNETES_SERVICE_PORT ??= '443';
  const config = new KubeConfig();
  config.loadFromCluster();
  let [cluster, user] = [config.getCurrentCluster() as Cluster, config.getCurrentUser() as User];
  let namespace = config.contexts[0]?.namespace;
  // The library knows only the usual folder.
  if (directory) {
    cluster = { ...cluster, caFile: join(directory, 'ca.crt') };
    user = { ...user, authProvider: { config: { tokenFile: join(directory, 'token') } } };
    namespace = readFileSync(join(directory, 'namespace'), 'utf8');
  }
  return { server: cluster.server, namespace: namespace?.trim() || 'default', logIn: () => logIn(cluster, user) };
}
