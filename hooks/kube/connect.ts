// Finds the cluster and its credentials, and carries calls to it over kept-alive connections.
import { existsSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { KubeConfig } from '@kubernetes/client-node';
import { BadInput, quote } from '../../schemas/validate.js';
import { type Call, Kube, type Transport } from './client.js';
import { Recent } from './recent.js';

export interface Connection {
  kubeconfig?: string;
  context?: string;
  timeoutMs?: number;
}

const CREDENTIALS_MAX_AGE_MS = 10_000;

/** `namespace` is the context's own. */
export async function connect(connection: Connection): Promise<{ kube: Kube; namespace: string }> {
  const config = await loadConfig(connection);
  return {
    kube: new Kube(transport(config, connection.timeoutMs ?? 10_000)),
    namespace: config.getContextObject(config.getCurrentContext())?.namespace ?? 'default',
  };
}

async function loadConfig({ kubeconfig, context }: Connection): Promise<KubeConfig> {
  // Loaded late, because it is large and the pure hooks have no use for it.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  const hasDefault = process.env.KUBECONFIG || existsSync(join(homedir(), '.kube', 'config'));
  // With no source at all, the library would fall back to whatever listens on localhost:8080.
  if (!kubeconfig && !hasDefault && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new BadInput('found no cluster: pass --kubeconfig, or set KUBECONFIG');
  }
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else if (hasDefault) config.loadFromDefault();
    else config.loadFromCluster();
  } catch (error) {
    // Later lines quote the file, which holds credentials.
    throw new BadInput(`cannot read the kubeconfig: ${(error as Error).message.split('\n')[0]}`);
  }
  if (context) config.setCurrentContext(context);
  if (config.getCurrentCluster()) return config;
  const known = config.getContexts().map(({ name }) => name);
  throw new BadInput(
    `the kubeconfig has no context ${quote(config.getCurrentContext() ?? '')}; it has: ${known.join(', ')}`,
  );
}

function transport(config: KubeConfig, timeoutMs: number): Transport {
  const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
  const protocol = server.startsWith('http:') ? http : https;
  const pool = new protocol.Agent({ keepAlive: true, maxSockets: 64 });
  const recent = new Recent<https.RequestOptions>();

  async function credentials() {
    const options: https.RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    return proxyUrl ? options : { ...options, agent: pool };
  }

  async function send(call: Call, signal: AbortSignal): Promise<http.IncomingMessage> {
    const options = await recent.get(server, CREDENTIALS_MAX_AGE_MS, credentials);
    const payload = call.body === undefined ? '' : JSON.stringify(call.body);
    const headers = {
      ...(options.headers as http.OutgoingHttpHeaders),
      accept: 'application/json',
      'user-agent': 'understudy',
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(payload),
      ...call.headers,
    };
    return new Promise((resolve, reject) => {
      const url = server.replace(/\/$/, '') + call.path;
      const request = protocol.request(url, { ...options, method: call.method, headers, signal }, resolve);
      request.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as we reuse it.
        if (request.reusedSocket && error.code === 'ECONNRESET') resolve(send(call, signal));
        else reject(error);
      });
      request.end(payload);
    });
  }

  return async (call) => {
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await send(call, signal);
      const body = await text(response);
      const isJson = response.headers['content-type']?.includes('json');
      const { statusCode: status = 0, headers } = response;
      return { status, body: isJson ? (JSON.parse(body) as unknown) : null, warning: headers.warning };
    } catch (cause) {
      const why = signal.aborted ? `no answer in ${timeoutMs / 1000} s` : (cause as Error).message;
      throw new Error(`cannot reach the API server at ${server}: ${why}`, { cause });
    }
  };
}
