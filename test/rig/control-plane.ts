// etcd, kube-apiserver, kube-controller-manager and kube-scheduler, on loopback unless real nodes must reach them.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { newAuthority, newCertificate } from '../../hooks/installation/certificates.js';
import { connect } from '../../hooks/kube/connect.js';
import { toYaml } from '../../hooks/kube/yaml.js';
import { writeKubeconfig } from './files.js';
import { freePort, LESS_COLLECTING, start } from './processes.js';
import { program } from './programs.js';

const USERS = ['admin', 'metacontroller', 'peer'];
const SERVICE_USER = 'system:serviceaccount:understudy:understudy';

/** The simulated kubelet sends none, so the node lifecycle controller would evict everything. */
const WITHOUT_HEARTBEATS = { controllers: '*,-node-lifecycle-controller' };

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived', 'ResponseStarted'],
  rules: [{ level: 'Metadata', users: [SERVICE_USER, 'metacontroller', 'peer'] }],
};

/**
 * Starts etcd and the API server. Everything that it starts, now or later, is pushed on `processes`.
 * `apiServerOptions` may have an address to listen on as `host`, and more `flags` and `env`.
 */
export async function startControlPlane(directory, processes, apiServerOptions = {}) {
  const { host = '127.0.0.1' } = apiServerOptions;
  const file = (name, content) => {
    const path = join(directory, name);
    if (content) writeFileSync(path, content, { mode: 0o600 });
    return path;
  };
  async function launch(name, flags) {
    const env = { ...LESS_COLLECTING, ...(name === 'kube-apiserver' && apiServerOptions.env) };
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${String(value)}`);
    const handle = start(file(`${name}.log`), await program(name), args, env);
    processes.push(handle);
    return handle;
  }

  const authority = await newAuthority(Date.now());
  const pair = await newCertificate(authority, ['127.0.0.1', host], Date.now());
  const tokens = Object.fromEntries(USERS.map((user) => [user, randomBytes(16).toString('hex')]));
  const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
    type: 'sec1',
    format: 'pem',
  });
  const [etcdUrl, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const port = await freePort();
  const server = `https://${host}:${port}`;

  const kubeconfig = (user, address = server) =>
    writeKubeconfig(directory, address, authority.cert, tokens[user], `${user}.kubeconfig`);

  const etcd = await launch('etcd', {
    'data-dir': file('etcd'),
    'listen-client-urls': etcdUrl,
    'advertise-client-urls': etcdUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    'unsafe-no-fsync': true,
  });
  const apiServer = await launch('kube-apiserver', {
    'etcd-servers': etcdUrl,
    'bind-address': host,
    'advertise-address': host,
    'secure-port': port,
    'tls-cert-file': file('api.crt', pair.cert),
    'tls-private-key-file': file('api.key', pair.key),
    'token-auth-file': file(
      'tokens.csv',
      USERS.map((user) => `${tokens[user]},${user},${user},system:masters\n`).join(''),
    ),
    'authorization-mode': 'RBAC',
    'service-account-issuer': server,
    'service-account-key-file': file('accounts.key', signingKey),
    'service-account-signing-key-file': file('accounts.key'),
    'service-cluster-ip-range': '127.96.0.0/16',
    'endpoint-reconciler-type': 'none',
    'disable-admission-plugins': 'TaintNodesByCondition',
    'audit-policy-file': file('audit.yaml', toYaml([AUDIT_POLICY])),
    'audit-log-path': file('audit.log'),
    'audit-log-maxsize': 4096,
    ...apiServerOptions.flags,
  });
  const admin = kubeconfig('admin');
  const { kube } = await connect({ kubeconfig: admin, timeoutMs: 60_000 });
  await apiServer.until(
    'the API server',
    async () => (await kube.transport({ method: 'GET', path: '/readyz' })).status === 200,
  );

  return {
    kube,
    kubeconfig,
    etcdUrl,
    /** The API server goes on taking requests, and answers none that needs its storage. */
    async pauseEtcd(seconds) {
      process.kill(etcd.pid, 'SIGSTOP');
      await sleep(seconds * 1000);
      process.kill(etcd.pid, 'SIGCONT');
    },
    /** For raw connections: watches and proxies. */
    access: { server, ca: authority.cert, token: tokens.admin, pair },

    /** Call it after the CRDs exist: the controller manager is slow to discover later ones. */
    async startControllers(managerFlags = WITHOUT_HEARTBEATS) {
      const common = {
        kubeconfig: admin,
        'secure-port': 0,
        'leader-elect': false,
        'kube-api-qps': 500,
        'kube-api-burst': 500,
      };
      await launch('kube-scheduler', common);
      await launch('kube-controller-manager', { ...common, ...managerFlags });
    },

    /** The finished API requests of the service, of Metacontroller and of a peer, oldest first. */
    requests() {
      const lines = existsSync(file('audit.log'))
        ? readFileSync(file('audit.log'), 'utf8').split('\n').slice(0, -1)
        : [];
      return lines.map((line) => {
        const { user, verb, objectRef, responseStatus, annotations = {}, ...times } = JSON.parse(line);
        const by = user.username === SERVICE_USER ? 'understudy' : user.username;
        const hasFailedOpen = Object.keys(annotations).some((key) => key.startsWith('failed-open.'));
        return {
          by,
          verb,
          hasFailedOpen,
          ...objectRef,
          code: responseStatus?.code,
          at: Date.parse(times.requestReceivedTimestamp),
          endedAt: Date.parse(times.stageTimestamp),
        };
      });
    },
  };
}
