// Each way to install, on the real control plane. The pods of the installation run as processes, and the real
// Metacontroller has only the rights that manifests/metacontroller/values.yaml gives it.
import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { newCertificate } from '../../hooks/installation/certificates.js';
import { VERSION } from '../../hooks/installation/package.js';
import { webhook } from '../../hooks/installation/ready.js';
import { base64, readSecret, readSecrets, SECRETS, secretManifest } from '../../hooks/installation/secrets.js';
import { NAMESPACES, PODS } from '../../hooks/kube/resources.js';
import { fromYaml } from '../../hooks/kube/yaml.js';
import { SCALERS } from '../../schemas/eviction.js';
import { buildRelease } from '../releases/build.js';
import { startCluster, until } from '../rig/cluster.js';
import { runContainers } from '../rig/containers.js';
import { writeKubeconfig } from '../rig/files.js';
import { IS_REAL, METACONTROLLER_CRDS, startMetacontroller, WHICH } from '../rig/metacontroller.js';
import { run } from '../rig/processes.js';
import { startServiceProxy } from '../rig/service-proxy.js';
import { scaler } from '../support/objects.js';
import { helm, IMAGE, MANIFESTS, overlay, readManifest, template, TOKENS } from '../support/renders.js';
import { setScene } from '../support/scene.js';

const previous = await buildRelease('0.2.0');
const RELEASED = join(previous, 'manifests');

const env = await startServiceProxy((...service) => containers.resolve(...service));
// OpenShift has this admission plugin on.
const flags = { 'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement' };
const cluster = await startCluster({ install: false, crds: METACONTROLLER_CRDS, apiServer: { env, flags } });
t.teardown(cluster.stop);
const { kube, kubectl } = cluster;
const containers = await runContainers(cluster, ['ops', 'git', 'overlay']);
await cluster.addNode('system', { pool: 'system' });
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
const untilSettled = () =>
  until(
    'a Ready operator and one pod of the service',
    () => operator().isReady && containers.named('understudy').length === 1,
    120,
  ).catch((error) => {
    throw new Error(`${error.message}\n${operator()?.process?.log()}`);
  });

async function leftovers(namespace) {
  const kinds = `${CALLERS},clusterroles,clusterrolebindings,serviceaccounts,secrets,pods`;
  const { stdout } = await kubectl('get', kinds, '-n', namespace, '-o=name');
  return stdout.split('\n').filter((name) => name.includes('/understudy'));
}

/** The limit is shorter than the operator's longest wait, which a removal must not need. */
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

const onSystemNode = { replicas: 1, nodeSelector: { pool: 'system' } };
const values = {
  ...onSystemNode,
  features: { volumes: true, resources: true, crashloop: true },
  crds: { verticalPodAutoscaler: true },
  admissionPort: 10250,
  priorityClassName: 'metacontroller',
};

t.test("the image works under the previous release's chart, in a restricted namespace", async (t) => {
  await cluster.addNamespace('ops', { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } });
  t.match(await release('install', RELEASED, values, '--wait', '--timeout=120s'), {
    code: 0,
    stdout: /rollout status/,
  });
  const scene = await setScene(cluster, 'earlier');
  t.match(await scene.drain(), { code: 0 }, 'a drain finishes');
  await scene.untilWhole();
  t.equal(scene.seen.leastReady, 1);
  await scene.kubectl('delete', 'eas', 'web');
});

t.test('helm upgrade gives a working service, also if the webhooks leave out its namespace', async (t) => {
  const matchExpressions = [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['ops'] }];
  const webhooks = { namespaceSelector: { matchExpressions }, failurePolicy: 'Fail' };
  const upgraded = { ...values, webhooks, commonLabels: { team: 'platform' }, hooksPort: 18443, httpPort: 18080 };
  t.match(await release('upgrade', MANIFESTS, upgraded, '--wait', '--timeout=120s'), { code: 0 });
  await untilSettled();
  t.equal(await webhook(kube, 'ops'), undefined, 'the API server reaches the webhook');
  t.match(containers.named('understudy').at(-1).process.log(), '"admissionPort":10250');
  const asService = ['-n', 'ops', '--as=system:serviceaccount:ops:understudy'];
  t.match(await kubectl('get', 'secret', 'understudy-tokens', ...asService), { stderr: /Forbidden/ });
  const may = async (account, ...what) =>
    (await kubectl('auth', 'can-i', ...what, '-n', 'ops', `--as=system:serviceaccount:ops:${account}`)).stdout.trim();
  t.equal(await may('understudy-operator', 'patch', 'mutatingwebhookconfigurations/policy'), 'no');
  t.equal(await may('understudy-operator', 'patch', 'secrets/understudy-tokens'), 'no');
  t.equal(await may('understudy-cleanup', 'patch', 'mutatingwebhookconfigurations/understudy-replicas'), 'no');
  t.match(await cluster.understudy('install', '--image=u:2'), { code: 2, stderr: /use helm upgrade/ });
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
  const upgraded = { ...values, features: {}, settings: { ACTIONED_NAMESPACES: ['waiting'] } };
  t.match(await release('upgrade', MANIFESTS, upgraded), { code: 0 });
  await t.resolves(scene.until('a generated EvictionAutoScaler', scene.scaler));
  await untilSettled();
  t.same(await readSecrets(kube, 'ops'), before);
  t.notMatch((await leftovers('ops')).join(), /volumes|resources|crashloop/);
  t.notMatch((await kubectl('get', CALLERS, '-o=json')).stdout, /eviction\.check|"Fail"/);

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

t.test('helm uninstall in mid-surge restores every workload, and keeps the CRDs', async (t) => {
  const [raised, standing] = await Promise.all([startSurges(), setScene(cluster, 'standing')]);
  await standing.kubectl('cordon', standing.node);
  await standing.untilStandIn();

  t.match(await release('uninstall'), { code: 0 });
  await checkRestored(t, raised, 'ops');
  await standing.untilWhole();
  t.equal(standing.seen.leastReady, 1);
  t.ok(await standing.scaler(), 'an EvictionAutoScaler that a person wrote stays');
  await standing.kubectl('delete', 'eas', 'web');
});

const render = join(cluster.directory, 'render.yaml');

t.test('a render waits for an existing Secret, and is not Ready until its webhook works', async (t) => {
  await cluster.addNamespace('git');
  const { stdout } = await template({ ...onSystemNode, existingSecret: 'mine', crds: { install: false } }, 'git');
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
  const old = await newCertificate(authority, ['understudy.git.svc'], Date.now() - 2.5 * 365 * 86_400_000);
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
  const shipped = fromYaml(readFileSync(render, 'utf8')).find(({ kind }) => kind === 'ValidatingWebhookConfiguration');
  writeFileSync(replacement, JSON.stringify(shipped));
  t.match(await kubectl('replace', '--force', '-f', replacement), { code: 0 });
  await t.resolves(until('the webhook', async () => !(await webhook(kube, 'git'))));
});

t.test('an evicted operator restores nothing, and deleting the render in mid-surge restores everything', async (t) => {
  // A cordon starts a surge only if Metacontroller has the new hook token.
  const raised = await startSurges();
  const evicted = operator();
  await kube.delete({ ...PODS, namespace: 'git', name: evicted.pod.metadata.name });
  await until('the old operator to stop', () => !containers.named('understudy-operator').includes(evicted));
  t.notMatch(evicted.process.log(), 'restoring');

  t.match(await kubectl('delete', '-f', render), { code: 0 });
  await checkRestored(t, raised, 'git');
});

const kustomization = (settings, folders = { resources: ['base', 'eviction'], transformers: ['namespace'] }) =>
  overlay({
    ...folders,
    components: ['port-10250'],
    namespace: 'overlay',
    replicas: [{ name: 'understudy', count: 1 }],
    patches: [
      {
        target: { kind: 'Deployment' },
        patch: JSON.stringify([{ op: 'add', path: '/spec/template/spec/nodeName', value: 'system' }]),
      },
      {
        target: { kind: 'ConfigMap' },
        patch: JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'any' }, data: settings }),
      },
    ],
  });

t.test('a kustomize overlay upgrades in its own namespace, and a new setting takes effect', async (t) => {
  const released = kustomization({ LOG_LEVEL: 'info' }, { from: RELEASED, resources: ['core', 'eviction'] });
  t.match(await kubectl('apply', '-k', released), { code: 0 });
  const [scene] = await Promise.all([setScene(cluster, 'later', { scaler: null }), untilSettled()]);
  t.match(await kubectl('apply', '-k', kustomization({ ACTIONED_NAMESPACES: 'later' })), { code: 0 });
  await t.resolves(scene.until('a generated EvictionAutoScaler', scene.scaler));
  await untilSettled();
});

t.test('kubectl delete -k in mid-surge restores every workload, although it deletes the namespace first', async (t) => {
  const raised = await startSurges();
  t.match(await kubectl('delete', '-k', kustomization({ LOG_LEVEL: 'info' }), '--wait=false'), { code: 0 });
  t.ok((await kube.get({ ...NAMESPACES, name: 'overlay' })).metadata.deletionTimestamp);
  await checkRestored(t, raised, 'overlay');
});

t.test('understudy install upgrades, waits for a working service, and a new setting takes effect', async (t) => {
  const command = [join(previous, 'dist/hooks/cli/main.js'), `--kubeconfig=${cluster.kubeconfig}`];
  const [scene, installed] = await Promise.all([
    setScene(cluster, 'last', { scaler: null }),
    run(process.execPath, [...command, 'install', '-n', 'ops', '--image=u:1', '--timeout=120s']),
  ]);
  t.match(installed, { code: 0, stderr: /is ready/ });
  const changed = await cluster.understudy('install', '--set=ACTIONED_NAMESPACES=last', '--timeout=120s');
  t.match(changed, { code: 0, stderr: /changing ACTIONED_NAMESPACES[^]*is ready/ });
  t.notMatch(changed.stderr, 'overwriting', "the operator's fields are left alone");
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
