// Each way to install, on the real control plane. The pods of the installation run as processes, and the real
// Metacontroller has only the rights that manifests/metacontroller/values.yaml gives it.
import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { newCertificate } from '../../hooks/installation/certificates.js';
import { serviceHosts } from '../../hooks/installation/names.js';
import { VERSION } from '../../hooks/installation/package.js';
import { webhook } from '../../hooks/installation/ready.js';
import { base64, readSecret, readSecrets, SECRETS, secretManifest } from '../../hooks/installation/secrets.js';
import { NODES, PODS, REPLICA_SETS } from '../../hooks/kube/resources.js';
import { fromYaml } from '../../hooks/kube/yaml.js';
import { SCALERS } from '../../schemas/eviction.js';
import { buildLastRelease } from '../releases/build.js';
import { startCluster, until } from '../rig/cluster.js';
import { runContainers } from '../rig/containers.js';
import { writeKubeconfig } from '../rig/files.js';
import { WHEN_TOLD } from '../rig/kubelet.js';
import { IS_REAL, METACONTROLLER_CRDS, startMetacontroller, WHICH } from '../rig/metacontroller.js';
import { run } from '../rig/processes.js';
import { startServiceProxy } from '../rig/service-proxy.js';
import { HELD, keepEvicting, tryEviction } from '../support/drainer.js';
import { scaler, TARGET } from '../support/objects.js';
import { helm, IMAGE, MANIFESTS, overlay, readManifest, template, TOKENS } from '../support/renders.js';
import { othersUpTo, setScene } from '../support/scene.js';

const RELEASED = {
  ...(await buildLastRelease()),
  repository: 'example.com/released',
  image: 'example.com/released:0.3.0',
};

const env = await startServiceProxy((...service) => containers.resolve(...service));
// OpenShift has this admission plugin on.
const flags = { 'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement' };
const cluster = await startCluster({ install: false, crds: METACONTROLLER_CRDS, apiServer: { env, flags } });
t.teardown(cluster.stop);
const { kube, kubectl } = cluster;
const containers = await runContainers(cluster, ['ops', 'git', 'overlay'], { [RELEASED.image]: RELEASED.command });
for (const name of ['system-1', 'system-2']) await cluster.addNode(name, { pool: 'system' });
const metacontroller = await startNarrowedMetacontroller();

async function startNarrowedMetacontroller() {
  const [{ clusterRole, commandArgs }] = readManifest('metacontroller/values.yaml');
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'metacontroller' } };
  const account = { namespace: 'metacontroller', name: 'metacontroller' };
  await kubectl('apply', '-f', join(MANIFESTS, 'metacontroller/prerequisites.yaml'));
  await cluster.apply(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    { ...rbac, kind: 'ClusterRole', rules: clusterRole.rules },
    {
      ...rbac,
      kind: 'ClusterRoleBinding',
      roleRef: { kind: 'ClusterRole', name: 'metacontroller' },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    },
  );
  const address = { apiVersion: 'v1', resource: 'serviceaccounts', ...account, subresource: 'token' };
  const { status } = await kube.create(address, { spec: {} });
  const { server, ca } = cluster.plane.access;
  // The double makes other requests than the real one, so it keeps all rights.
  const kubeconfig = IS_REAL
    ? writeKubeconfig(cluster.directory, server, ca, status.token, 'narrowed.kubeconfig')
    : cluster.plane.kubeconfig('metacontroller');
  const args = [...commandArgs, '--leader-election-namespace=metacontroller'];
  const started = startMetacontroller(cluster.directory, kubeconfig, { args, env });
  cluster.parts.push(started);
  console.log(`# the cluster is up, with ${WHICH}`);
  return started;
}

const release = (command, chart, values, ...args) =>
  helm([command, 'understudy', ...(chart ? [chart] : []), '-n', 'ops', ...args], values, cluster.kubeconfig);
const operator = () => containers.named('understudy-operator').at(-1);
const operatorSays = (text) => until(`the operator to say ${text}`, () => operator().process.log().includes(text));
const CALLERS =
  'validatingwebhookconfigurations,mutatingwebhookconfigurations,compositecontrollers,decoratorcontrollers';

/** The operator is Ready, and has no rollout left to follow. */
const untilSettled = (replicas = 1) =>
  until(
    `one Ready operator and ${replicas} pods of the service`,
    () =>
      operator().isReady &&
      containers.named('understudy-operator').length === 1 &&
      containers.named('understudy').length === replicas,
    120,
  ).catch((error) => {
    throw new Error(`${error.message}\n${operator()?.process?.log()}`);
  });

async function leftovers(namespace) {
  const kinds = `${CALLERS},clusterroles,clusterrolebindings,priorityclasses,serviceaccounts,secrets,jobs,pods`;
  const { stdout } = await kubectl('get', kinds, '-n', namespace, '-o=name');
  return stdout.split('\n').filter((name) => name.includes('/understudy'));
}

const untilNothingIsLeft = (namespace) =>
  until('nothing of ours to be left', async () => (await leftovers(namespace)).length === 0, 35);

let surges = 0;

/** A StatefulSet and a Deployment that stay raised from 1 to 2. */
async function startSurges() {
  const scenes = await Promise.all(
    ['StatefulSet', 'Deployment'].map((kind) =>
      setScene(cluster, `${kind.toLowerCase()}-${++surges}`, {
        kind,
        scaler: { targetKind: kind, targetName: 'web', cooldownSeconds: 600 },
      }),
    ),
  );
  for (const scene of scenes) await scene.kubectl('cordon', scene.node);
  await Promise.all(scenes.map((scene) => scene.untilWhole(2)));
  return scenes;
}

async function checkRestored(t, scenes, namespace) {
  for (const scene of scenes) {
    await scene.untilWhole(1);
    const { kind, metadata } = await scene.workload();
    t.same([scene.seen.replicas, scene.seen.leastReady, metadata.labels], [[1, 2, 1], 1, undefined], kind);
    await scene.kubectl('delete', 'eas', 'web');
  }
  await t.resolves(untilNothingIsLeft(namespace));
}

const FLOOR = { budget: null, scaler: null, annotations: { [ANNOTATIONS.minAvailable]: '1' } };
const RAISE = { budget: null, scaler: { ...TARGET, surgeMode: 'Replicas', minAvailable: 1, cooldownSeconds: 600 } };

/** The API server's log says why an entry of the webhook gave no verdict. */
const failedCalls = () =>
  readFileSync(join(cluster.directory, 'kube-apiserver.log'), 'utf8')
    .match(/^.*failing open eviction\.(?!primary).*$/gm)
    ?.slice(-20);

/** Drains single pods that get stand-ins, and one that gets a raise. No extra pod starts before `finish`. */
async function beginHolds(name, singles = 3) {
  const timing = { startSeconds: WHEN_TOLD };
  const scenes = await Promise.all([
    setScene(cluster, `${name}-singles`, { ...FLOOR, others: othersUpTo(singles), timing }),
    setScene(cluster, `${name}-raised`, { ...RAISE, timing }),
  ]);
  const [standing, raised] = scenes;
  await standing.untilScalers();
  const pods = scenes.flatMap((scene) => scene.own());
  for (const { node } of scenes) await kube.patch({ ...NODES, name: node }, { spec: { unschedulable: true } });
  const drain = keepEvicting(cluster, pods);
  await until('the extra pods', () => standing.standIns().length === singles && raised.pods().length === 2);
  await drain.untilAnswered();

  return {
    untilAnswered: () => drain.untilAnswered(),
    /** Evicts each pod once more, beside the drain. */
    async checkHeld(t, when) {
      const answers = await Promise.all(pods.map((pod) => tryEviction(kube, pod)));
      const others = answers.filter(({ status, message }) => status !== HELD.status || !HELD.message.test(message));
      t.same(others, [], `each eviction is held ${when}`, { failedCalls: others.length && failedCalls() });
    },
    async finish(t) {
      t.same(drain.gone(), [], 'no pod has gone before its extra pod is Ready');
      for (const { namespace } of scenes) cluster.kubelet.startWaiting(namespace);
      // No replacement starts there, so those workloads become whole only if their stand-ins are adopted.
      cluster.kubelet.setTiming(standing.namespace, timing);
      await drain.untilGone();
      await kube.patch({ ...SCALERS, namespace: raised.namespace, name: 'web' }, { spec: { cooldownSeconds: 1 } });
      await Promise.all(scenes.map((scene) => scene.untilWhole()));
      t.same([standing.seen.leastReady, raised.seen.leastReady, raised.seen.replicas], [singles, 1, [1, 2, 1]]);
      await kube.delete({ ...SCALERS, namespace: raised.namespace, name: 'web' });
    },
  };
}

async function may(namespace, ...what) {
  const user = `--as=system:serviceaccount:${namespace}:understudy-operator`;
  return (await kubectl('auth', 'can-i', ...what, user)).stdout.trim();
}

const oldRights = async (namespace) => (await leftovers(namespace)).filter((name) => /-(cleanup|removal)$/.test(name));

/** Call it when the last release runs. `upgrade` runs in the middle of holds that the release has begun. */
async function checkUpgrade(t, { name, namespace, replicas }, upgrade) {
  const holds = await beginHolds(name);
  t.equal((await oldRights(namespace)).length, 5, 'the release has its hidden account');
  await upgrade();
  const isToday = ({ pod }) => pod.spec.containers[0].image !== RELEASED.image;
  await until("today's pods", () => [operator(), ...containers.named('understudy')].every(isToday));
  await untilSettled(replicas);
  t.equal(await webhook(kube, namespace, replicas > 1), undefined, 'each entry of the webhook answers');
  await holds.checkHeld(t, 'after the upgrade');
  await holds.finish(t);
  t.same(await oldRights(namespace), [], 'the hidden account has gone');
  t.equal(await may(namespace, 'patch', 'deployments', '-n', 'default'), 'no');
}

const onSystemNode = { nodeSelector: { pool: 'system' } };
const values = {
  ...onSystemNode,
  features: { volumes: true, resources: true, crashloop: true },
  crds: { verticalPodAutoscaler: true },
  admissionPort: 10250,
};
const namespaceSelector = {
  matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['ops'] }],
};
const upgradedValues = {
  ...values,
  webhooks: { namespaceSelector },
  commonLabels: { team: 'platform' },
  hooksPort: 18443,
  httpPort: 18080,
};

t.test('helm upgrade keeps every floor, in a restricted namespace that the webhooks leave out', async (t) => {
  await cluster.addNamespace('ops', { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } });
  const released = { ...values, image: { repository: RELEASED.repository } };
  t.match(await release('install', RELEASED.manifests, released, '--wait', '--timeout=120s'), { code: 0 });
  await checkUpgrade(t, { name: 'helm', namespace: 'ops', replicas: 2 }, async () => {
    const upgraded = await release('upgrade', MANIFESTS, upgradedValues, '--wait', '--timeout=120s');
    t.match(upgraded, { code: 0, stdout: /rollout status[^]*min-available=auto/ });
  });
  t.match(containers.named('understudy').at(-1).process.log(), '"admissionPort":10250');
  t.match(await cluster.understudy('install', '--image=u:2'), { code: 2, stderr: /use helm upgrade/ });
});

t.test('the service reads no Secret, and the operator changes nothing of others', async (t) => {
  const asService = ['-n', 'ops', '--as=system:serviceaccount:ops:understudy'];
  t.match(await kubectl('get', 'secret', 'understudy-tokens', ...asService), { stderr: /Forbidden/ });
  t.equal(await may('ops', 'patch', 'secrets/understudy-tokens', '-n', 'ops'), 'no');

  const review = { spec: { namespace: 'default' } };
  const rulesOf = async (account) => {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
    const headers = { 'impersonate-user': `system:serviceaccount:ops:${account}` };
    const { status } = await kube.call({ method: 'POST', path, body: review, headers });
    return status.resourceRules.map((rule) => JSON.stringify(rule));
  };
  const everyone = await rulesOf('default');
  const own = (await rulesOf('understudy-operator'))
    .filter((rule) => !everyone.includes(rule))
    .map((rule) => JSON.parse(rule));
  const isOurs = ({ resourceNames }) => resourceNames?.every((name) => name.includes('understudy-'));
  t.same(
    own.filter((rule) => !isOurs(rule)).map(({ verbs, resources }) => [...verbs, ...resources].join(' ')),
    [
      'list mutatingwebhookconfigurations validatingwebhookconfigurations',
      'list compositecontrollers decoratorcontrollers',
    ],
    "outside its namespace, it only lists what is not Understudy's",
  );
});

const roleOf = ({ pod }) => pod.metadata.labels['understudy.internal/role'];
/** An evicted replica goes on running for some seconds, and keeps its label. */
const readyReplicas = () => containers.named('understudy').filter(({ isReady }) => isReady);
const roles = () =>
  readyReplicas()
    .map(roleOf)
    .sort((a, b) => a.localeCompare(b))
    .join();
const withRole = (role) => readyReplicas().find((container) => roleOf(container) === role);

t.test('no held pod goes when a replica is frozen, killed or replaced', async (t) => {
  const holds = await beginHolds('lost', 9);
  const [primary, standby] = ['primary', 'standby'].map(withRole);
  t.not(primary.pod.spec.nodeName, standby.pod.spec.nodeName);
  for (const container of [primary, standby]) {
    for (const signal of ['SIGSTOP', 'SIGKILL']) {
      await containers.whileLost(container, signal, () =>
        holds.checkHeld(t, `after ${signal} to the ${roleOf(container)}`),
      );
      // An eviction that has found this replica down may still be at the other one, and would lose both.
      await holds.untilAnswered();
    }
  }
  t.same([primary, standby].map(roleOf), ['primary', 'standby'], 'a primary that was lost is still the only one');

  await containers.whileLost(operator(), 'SIGSTOP', async () => {
    t.equal((await tryEviction(kube, primary.pod)).status, 201);
    await until('two standbys', () => roles() === 'standby,standby');
    await holds.checkHeld(t, 'with no primary and no operator');
  });
  await t.resolves(until('the operator to choose a primary', () => roles() === 'primary,standby', 10));

  const failing = { ...upgradedValues, webhooks: { namespaceSelector, failurePolicy: 'Fail' } };
  t.match(await release('upgrade', MANIFESTS, failing), { code: 0 });
  await containers.whileLost(withRole('primary'), 'SIGKILL', () => holds.checkHeld(t, 'by the standby, under Fail'));
  await holds.finish(t);
});

t.test('the examples pass the restricted level, and work together', async (t) => {
  t.match(await kubectl('apply', '-n', 'shop', '-f', join(MANIFESTS, 'examples')), { code: 0, stderr: /^$/ });
  const claim = { apiVersion: 'v1', resource: 'persistentvolumeclaims', namespace: 'shop', name: 'data-database-0' };
  const pods = await until('both pods', async () => {
    const found = await kube.list({ ...PODS, namespace: 'shop' });
    return found.length === 2 && (await kube.get(claim)) && found;
  });
  t.match(pods.find(({ metadata }) => metadata.name === 'database-0').spec.initContainers, [
    { image: `${IMAGE}:${VERSION}` },
  ]);
  for (const object of ['eas/web', 'poddiskinspector/disks', 'crashlooppolicy/default']) {
    const waited = await kubectl('wait', '-n', 'shop', object, '--for=jsonpath={.status}', '--timeout=60s');
    t.match(waited, { code: 0 }, `${object} gets a status`);
  }
  await kubectl('delete', '-n', 'shop', '-f', join(MANIFESTS, 'examples'), '--wait=false');
});

t.test('helm upgrade keeps the secrets, and a new setting reaches objects that have not changed', async (t) => {
  const scene = await setScene(cluster, 'waiting', { scaler: null });
  const before = await readSecrets(kube, 'ops');
  const upgraded = { ...values, replicas: 1, features: {}, settings: { ACTIONED_NAMESPACES: ['waiting'] } };
  t.match(await release('upgrade', MANIFESTS, upgraded), { code: 0 });
  await t.resolves(scene.until('a generated EvictionAutoScaler', scene.scaler));
  await untilSettled();
  t.same(await readSecrets(kube, 'ops'), before);
  t.notMatch((await leftovers('ops')).join(), /volumes|resources|crashloop/);
  t.notMatch((await kubectl('get', CALLERS, '-o=json')).stdout, /\.check\.|"Fail"/);

  t.match(await scene.drain(), { code: 0 }, 'a drain finishes');
  await scene.untilWhole();
  t.equal(scene.seen.leastReady, 1);
});

t.test("a user can take over a generated EvictionAutoScaler, under OpenShift's rule for owners", async (t) => {
  await cluster.apply(scaler('waiting', 'web', { cooldownSeconds: 1 }));
  const address = { ...SCALERS, namespace: 'waiting', name: 'web' };
  await t.resolves(until('no owner', async () => !(await kube.get(address)).metadata.ownerReferences?.length));
  await kube.delete(address);
});

t.test('helm uninstall lets a hold finish, restores every workload, and keeps the CRDs', async (t) => {
  const [raised, standing, held] = await Promise.all([
    startSurges(),
    setScene(cluster, 'standing'),
    setScene(cluster, 'held', { ...FLOOR, timing: { startSeconds: WHEN_TOLD } }),
  ]);
  await standing.kubectl('cordon', standing.node);
  await standing.untilStandIn();
  const drain = keepEvicting(cluster, held.own());
  await drain.untilAnswered();

  const uninstalled = release('uninstall');
  await until('the hook to wait', () =>
    containers.named('understudy-uninstall')[0].process.log().includes('hold of Pod held/'),
  );
  await drain.untilAnswered(2);
  t.match(drain.latest(), [HELD]);
  cluster.kubelet.startWaiting('held');
  t.match(await uninstalled, { code: 0 });
  await checkRestored(t, raised, 'ops');
  await Promise.all([standing.untilWhole(), held.untilWhole()]);
  t.same([standing.seen.leastReady, held.seen.leastReady, drain.gone().length], [1, 1, 1]);
  t.ok(await standing.scaler(), 'an EvictionAutoScaler that a person wrote stays');
  await standing.kubectl('delete', 'eas', 'web');
});

const render = join(cluster.directory, 'render.yaml');

t.test('a render waits for an existing Secret, and is not Ready until its webhook works', async (t) => {
  await cluster.addNamespace('git');
  const { stdout } = await template(
    { ...onSystemNode, replicas: 1, existingSecret: 'mine', crds: { install: false } },
    'git',
  );
  writeFileSync(render, stdout);
  t.match(await kubectl('apply', '-f', render), { code: 0 });
  await operatorSays('not ready: there is no secret/mine yet');
  await cluster.apply(secretManifest('git', 'mine', { ...TOKENS, HOOK_TOKEN: 'replace-hook-token' }));
  await operatorSays('not ready: HOOK_TOKEN must be');
  t.notOk(operator().isReady);

  await cluster.apply(secretManifest('git', 'mine', TOKENS));
  await untilSettled();
  t.equal(await readSecret(kube, 'git', 'understudy-tokens'), undefined);
  t.match((await kubectl('get', CALLERS, '-o=json')).stdout, `/admit/${TOKENS.ADMISSION_TOKEN}/eviction`);
  t.notMatch(operator().process.log(), TOKENS.ADMISSION_TOKEN);
  t.equal((await kube.list({ ...REPLICA_SETS, namespace: 'git' })).length, 2, 'neither Deployment has been rolled');
});

t.test('applying the render again changes nothing, on the client or on the server', async (t) => {
  const generations = async () =>
    (await kubectl('get', `${CALLERS},deployments`, '-n', 'git', '-o=jsonpath={.items[*].metadata.generation}')).stdout;
  const specs = async () =>
    (await kubectl('get', `${CALLERS},deployments`, '-n', 'git', "-o=jsonpath={.items[*]['spec','webhooks']}")).stdout;
  const before = [await generations(), await specs()];
  t.match(await kubectl('diff', '-f', render), { code: 0 });
  t.match(await kubectl('apply', '-f', render), { code: 0 });
  t.same([await generations(), await specs()], before);
  const asFluxDoes = ['--server-side', '--force-conflicts', '--field-manager=gitops'];
  t.match(await kubectl('apply', ...asFluxDoes, '-f', render), { code: 0 });
  t.equal(await specs(), before[1]);
});

t.test('the operator mends a replaced webhook, renews an old certificate, and follows new tokens', async (t) => {
  const { authority } = await readSecrets(kube, 'git');
  const old = await newCertificate(authority, serviceHosts('git'), Date.now() - 2.5 * 365 * 86_400_000);
  const data = { 'tls.crt': base64(old.cert), 'tls.key': base64(old.key) };
  await kube.patch({ ...SECRETS, namespace: 'git', name: 'understudy-tls' }, { data });
  await operatorSays('renewed secret/understudy-tls');
  const { server } = await readSecrets(kube, 'git');
  t.ok(Date.parse(new X509Certificate(server.cert).validTo) > Date.now() + 2 * 365 * 86_400_000);

  const tokens = { HOOK_TOKEN: 'b2'.repeat(16), ADMISSION_TOKEN: 'd4'.repeat(16) };
  const [{ pod }] = containers.named('understudy');
  await cluster.apply(secretManifest('git', 'mine', tokens));
  await until('a new pod', () => containers.named('understudy')[0].pod !== pod);
  await untilSettled();

  const replacement = join(cluster.directory, 'webhook.json');
  const shipped = fromYaml(readFileSync(render, 'utf8')).find(({ webhooks }) => webhooks);
  writeFileSync(replacement, JSON.stringify(shipped));
  t.match(await kubectl('replace', '--force', '-f', replacement), { code: 0 });
  await t.resolves(until('the webhook', async () => !(await webhook(kube, 'git', false))));
});

t.test('after the render is deleted in mid-surge, uninstall --force restores every workload', async (t) => {
  // A cordon starts a surge only if Metacontroller has the new hook token.
  const raised = await startSurges();
  t.match(await kubectl('delete', '-f', render), { code: 0 });
  t.match(await cluster.understudy('uninstall', '--force', '-n', 'git'), { code: 0 });
  await checkRestored(t, raised, 'git');
});

const kustomization = (settings, more) =>
  overlay({
    resources: ['base', 'eviction'],
    transformers: ['namespace'],
    components: ['port-10250'],
    namespace: 'overlay',
    replicas: [{ name: 'understudy', count: 1 }],
    patches: [
      {
        target: { kind: 'Deployment' },
        patch: JSON.stringify([{ op: 'add', path: '/spec/template/spec/nodeName', value: 'system-1' }]),
      },
      {
        target: { kind: 'ConfigMap' },
        patch: JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'any' }, data: settings }),
      },
    ],
    ...more,
  });

t.test(
  'a kustomize overlay with one replica upgrades and keeps every floor, and a new setting takes effect',
  async (t) => {
    const images = [{ name: 'understudy', newName: RELEASED.repository }];
    const released = kustomization({ LOG_LEVEL: 'info' }, { from: RELEASED.manifests, images });
    t.match(await kubectl('apply', '-k', released), { code: 0 });
    const [scene] = await Promise.all([setScene(cluster, 'later', { scaler: null }), untilSettled()]);
    await checkUpgrade(t, { name: 'kustomize', namespace: 'overlay', replicas: 1 }, async () => {
      t.match(await kubectl('apply', '-k', kustomization({ ACTIONED_NAMESPACES: 'later' })), { code: 0 });
    });
    await t.resolves(scene.until('a generated EvictionAutoScaler', scene.scaler));
  },
);

t.test('uninstall in mid-surge restores every workload, and kubectl delete -k then removes the rest', async (t) => {
  const raised = await startSurges();
  t.match(await cluster.understudy('uninstall'), { code: 0 });
  await checkRestored(t, raised, 'overlay');
  const overlayed = kustomization({ LOG_LEVEL: 'info' });
  t.match(await kubectl('delete', '-k', overlayed, '--ignore-not-found', '--wait=false'), { code: 0 });
});

t.test('understudy install upgrades and keeps every floor, and a new setting takes effect', async (t) => {
  const command = [RELEASED.command, `--kubeconfig=${cluster.kubeconfig}`, 'install', '-n', 'ops'];
  const [scene, installed] = await Promise.all([
    setScene(cluster, 'last', { scaler: null }),
    run(process.execPath, [...command, `--image=${RELEASED.image}`, '--timeout=120s']),
  ]);
  t.match(installed, { code: 0, stderr: /is ready/ });
  await checkUpgrade(t, { name: 'install', namespace: 'ops', replicas: 2 }, async () => {
    const changed = await cluster.understudy(
      'install',
      '--image=u:1',
      '--set=ACTIONED_NAMESPACES=last',
      '--timeout=120s',
    );
    t.match(changed, { code: 0, stderr: /changing ACTIONED_NAMESPACES[^]*is ready/ });
    t.notMatch(changed.stderr, 'overwriting', "the operator's fields are left alone");
    t.equal(roles(), 'primary,standby');
  });
  await t.resolves(scene.until('a generated EvictionAutoScaler', scene.scaler));
  t.match(await cluster.understudy('uninstall'), { code: 0 });
  await t.resolves(untilNothingIsLeft('ops'));
});

t.test('Metacontroller was refused nothing', async (t) => {
  const lines = metacontroller.log().split('\n');
  t.same(
    lines.filter((line) => /metacontroller:metacontroller\W+cannot|cannot set blockOwnerDeletion/.test(line)),
    [],
  );
});
