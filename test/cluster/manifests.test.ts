// What Helm, kustomize and `install --dry-run` make of manifests/. These need Helm and kubectl, but no cluster.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SETTABLE } from '../../hooks/cli/arguments.js';
import { ALWAYS, OPTIONAL } from '../../hooks/installation/components.js';
import { CHOICES } from '../../hooks/cli/install/choices.js';
import { isCrd, loadManifests, titleOf } from '../../hooks/installation/manifests.js';
import { serviceHosts, webhookPath } from '../../hooks/installation/names.js';
import { VERSION } from '../../hooks/installation/package.js';
import { fromYaml } from '../../hooks/kube/yaml.js';
import { readSettings } from '../../hooks/server/settings.js';
import { mapFields } from '../../schemas/map-fields.js';
import { scratch } from '../rig/files.js';
import { BIN, run } from '../rig/processes.js';
import {
  find,
  helm,
  IMAGE,
  kustomize,
  MANIFESTS,
  overlay,
  readManifest,
  template,
  TOKENS,
} from '../support/renders.js';
import { routeNames } from '../support/service.js';

t.jobs = 2;
const EVERY_FEATURE = {
  features: Object.fromEntries(OPTIONAL.map((feature) => [feature, true])),
  crds: { verticalPodAutoscaler: true },
};
const podOf = (objects, name = 'understudy') => find(objects, 'Deployment', name).spec.template;
const variablesOf = (objects, name) =>
  Object.fromEntries(podOf(objects, name).spec.containers[0].env.map((variable) => [variable.name, variable.value]));
const webhooksOf = (objects) => objects.flatMap(({ webhooks }) => webhooks ?? []);
const controllersOf = (objects) => objects.filter(({ kind }) => kind.endsWith('Controller'));

/** By title, without what each tool adds for its own use. */
function comparable(objects) {
  const own = [CHOICES, 'understudy.internal/settings', 'helm.sh/resource-policy', 'argocd.argoproj.io/sync-options'];
  const cleaned = mapFields(objects, (key, value) => {
    if (own.includes(key) || (key === 'annotations' && Object.keys(value).length === 0)) return undefined;
    // A kustomize patch moves the items that it names to the front.
    return ['env', 'ports'].includes(key) && value[0]?.name
      ? value.sort((a, b) => a.name.localeCompare(b.name))
      : value;
  });
  // kustomize gives a namespace to every kind that it does not know. The API server ignores it.
  for (const { metadata } of controllersOf(cleaned)) delete metadata.namespace;
  const shared = cleaned.filter(({ kind }) => kind !== 'Namespace');
  return Object.fromEntries(shared.map((object) => [titleOf(object), object]));
}

t.test('the chart, kustomize and install give the same objects', async (t) => {
  const chart = await template({ ...EVERY_FEATURE, admissionPort: 10250 });
  const built = await kustomize(
    overlay({
      resources: ALWAYS,
      components: [...OPTIONAL, 'port-10250'],
      transformers: ['namespace'],
      namespace: 'ops',
      labels: readManifest('kustomization.yaml')[0].labels,
    }),
  );
  t.strictSame(comparable(built.objects), comparable(chart.objects), 'kustomize');
  t.equal(built.stderr, '', 'kustomize finds nothing deprecated');

  const args = ['-n', 'ops', `--image=${IMAGE}:${VERSION}`, '--features=all', '--admission-port=10250'];
  const installed = fromYaml((await run(process.execPath, [BIN, 'install', '--dry-run', ...args])).stdout);
  const routes = webhooksOf(installed).map(({ clientConfig }) =>
    clientConfig.service.path.split('/').slice(3).join('/'),
  );
  t.same(new Set(routes), new Set(routeNames().webhooks), 'the path of each webhook is a route of the service');
  // `install` does at once what the operator does later for the other two.
  for (const { clientConfig } of webhooksOf(installed)) {
    delete clientConfig.caBundle;
    delete clientConfig.service.path;
  }
  const withoutSecrets = installed.filter(({ kind }) => kind !== 'Secret');
  t.strictSame(comparable(withoutSecrets), comparable(chart.objects), 'install');
  t.notMatch(chart.stdout, /namespace: understudy|\.understudy\.svc|\$\(NAMESPACE\)/);
});

t.test('every address of the service in manifests/ uses $(NAMESPACE)', async (t) => {
  const elsewhere = loadManifests([...ALWAYS, ...OPTIONAL], 'ops').filter((object) =>
    JSON.stringify(object).includes('.understudy.svc'),
  );
  t.same(elsewhere.map(titleOf), []);
});

t.test('the operator may patch each shipped controller and webhook, and no other', async (t) => {
  const shipped = loadManifests([...ALWAYS, ...OPTIONAL], 'ops');
  const { rules } = find(shipped, 'ClusterRole', 'understudy-operator');
  const named = (resource) =>
    new Set(rules.find((rule) => rule.resources.includes(resource) && rule.verbs.includes('patch')).resourceNames);
  const namesOf = (objects) => new Set(objects.map(({ metadata }) => metadata.name));
  t.same(named('decoratorcontrollers'), namesOf(controllersOf(shipped)));
  t.same(named('mutatingwebhookconfigurations'), namesOf(shipped.filter(({ webhooks }) => webhooks)));
});

t.test('two renders are identical, and hold no secret and no hook that kubectl would run', async (t) => {
  const [first, second] = await Promise.all([template(), template()]);
  t.equal(first.stdout, second.stdout);
  t.notMatch(first.stdout, /^kind: Secret$|\/admit\/|PRIVATE KEY|helm.sh\/hook|cert-manager/m);
});

t.test('the chart passes helm lint, has the version of the package, and packs no token', async (t) => {
  t.match(await helm(['lint', '--strict', MANIFESTS], {}), { code: 0 });
  t.match(readManifest('Chart.yaml')[0], { version: VERSION, appVersion: VERSION });
  const directory = scratch();
  await helm(['package', MANIFESTS, `--destination=${directory}`]);
  const { stdout } = await run('tar', ['-tzf', join(directory, `understudy-${VERSION}.tgz`)]);
  t.match(stdout, 'eviction/controller.yaml');
  t.notMatch(stdout, 'secret.yaml');
});

t.test('no pod has a fixed user, and AKS leaves every webhook alone', async (t) => {
  const { objects, stdout } = await template(EVERY_FEATURE);
  t.notMatch(stdout, /runAsUser|runAsGroup|fsGroup/);
  for (const { metadata, webhooks } of objects.filter((object) => object.webhooks)) {
    t.equal(metadata.annotations['admissions.enforcer/disabled'], 'true', metadata.name);
    t.ok(webhooks.every(({ failurePolicy }) => failurePolicy === 'Ignore'));
  }
});

t.test('names that YAML would read as a number or a boolean stay text', async (t) => {
  const { objects } = await template({ features: { resources: true }, existingSecret: 'no' }, '123');
  const [{ secretRef }] = controllersOf(objects).map(({ spec }) => spec.endpointConfigs[0].authorization);
  t.strictSame(secretRef, { namespace: '123', name: 'no', key: 'HOOK_TOKEN' });
  t.strictSame(webhooksOf(objects).find((one) => one.namespaceSelector).namespaceSelector.matchExpressions[0].values, [
    'kube-system',
    '123',
  ]);
});

t.test('the values for pods reach both Deployments', async (t) => {
  const scheduling = {
    imagePullSecrets: [{ name: 'registry' }],
    nodeSelector: { pool: 'system' },
    tolerations: [{ operator: 'Exists' }],
    priorityClassName: 'high',
  };
  const digest = `sha256:${'0'.repeat(64)}`;
  const spread = [{ topologyKey: 'rack', maxSkew: 2, whenUnsatisfiable: 'DoNotSchedule' }];
  const { objects } = await template({
    ...scheduling,
    image: { repository: 'localhost:5000/u', digest, pullPolicy: 'Always' },
    replicas: 3,
    resources: { limits: { memory: '1Gi' } },
    operator: { resources: { requests: { memory: '64Mi' } } },
    affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } },
    topologySpreadConstraints: spread,
    podSecurityContext: { runAsUser: 7 },
    securityContext: { readOnlyRootFilesystem: false },
    podLabels: { team: 'a' },
    podAnnotations: { note: '{{ b }}' },
  });
  for (const name of ['understudy', 'understudy-operator']) {
    t.hasStrict(podOf(objects, name), {
      metadata: { labels: { team: 'a', 'app.kubernetes.io/name': name }, annotations: { note: '{{ b }}' } },
      spec: {
        ...scheduling,
        affinity: { nodeAffinity: {} },
        securityContext: { runAsUser: 7, runAsNonRoot: true },
        containers: [
          {
            image: `localhost:5000/u@${digest}`,
            imagePullPolicy: 'Always',
            securityContext: { readOnlyRootFilesystem: false, allowPrivilegeEscalation: false },
          },
        ],
      },
    });
  }
  const { spec } = podOf(objects);
  t.same([find(objects, 'Deployment').spec.replicas, spec.topologySpreadConstraints], [3, spread]);
  t.ok(spec.affinity.podAntiAffinity);
  t.hasStrict(spec.containers[0].resources, { limits: { memory: '1Gi' }, requests: { cpu: '500m' } });
  t.same(podOf(objects, 'understudy-operator').spec.containers[0].resources.requests, { memory: '64Mi' });
});

t.test('the common labels reach every object and pod, and no selector', async (t) => {
  const on = { enabled: true };
  const commonLabels = { team: 'platform', 'example.com/cost': '42' };
  const { objects } = await template({
    ...EVERY_FEATURE,
    commonLabels,
    podLabels: { team: 'pods' },
    certManager: on,
    serviceMonitor: on,
    prometheusRule: on,
    dashboard: on,
  });
  t.same(objects.filter(({ metadata }) => metadata.labels['example.com/cost'] !== '42').map(titleOf), []);
  t.hasStrict(podOf(objects).metadata.labels, { ...commonLabels, team: 'pods' });
  t.same(find(objects, 'Deployment').spec.selector, { matchLabels: { 'app.kubernetes.io/name': 'understudy' } });
});

t.test("the selector reaches every webhook, and the operator's test gets past it to each entry", async (t) => {
  const notOurs = { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['ops'] };
  const namespaceSelector = { matchLabels: { tier: 'apps' }, matchExpressions: [notOurs] };
  const { objects } = await template({ ...EVERY_FEATURE, webhooks: { namespaceSelector, failurePolicy: 'Fail' } });
  const shortName = ({ name }) => name.replace('.understudy.internal', '');
  const checks = webhooksOf(objects).filter(({ name }) => name.includes('.check.'));
  const others = webhooksOf(objects).filter((webhook) => !checks.includes(webhook));
  for (const webhook of others) {
    const own = ['resources', 'binding'].includes(shortName(webhook))
      ? [{ ...notOurs, values: ['kube-system', 'ops'] }]
      : [];
    t.same(webhook.namespaceSelector, { ...namespaceSelector, matchExpressions: [...own, notOurs] }, webhook.name);
  }
  t.same(
    others.filter(({ failurePolicy }) => failurePolicy !== 'Fail').map(shortName),
    ['eviction.primary', 'eviction.standby', 'stop-delay', 'binding'],
    'Fail reaches all but those that fail over, or never refuse',
  );

  const target = ({ name, rules, clientConfig }) => [webhookPath(name, 'token'), rules, clientConfig];
  t.same(checks.map(target), others.filter(({ name }) => name.startsWith('eviction.')).map(target));
  for (const check of checks) {
    t.same(
      [check.namespaceSelector, check.failurePolicy],
      [{ matchLabels: { 'kubernetes.io/metadata.name': 'ops' } }, 'Ignore'],
    );
  }
});

t.test("only the service uses the host's network, on the chosen ports", async (t) => {
  const { objects } = await template({ hostNetwork: true, httpPort: 18080, hooksPort: 18443, admissionPort: 8443 });
  const { spec } = podOf(objects);
  t.hasStrict(spec, { hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' });
  t.strictSame(
    spec.containers[0].ports.map(({ containerPort }) => containerPort),
    [18080, 18443, 8443],
  );
  t.hasStrict(variablesOf(objects), { PORT: '18080', TLS_PORT: '18443', ADMISSION_PORT: '8443' });
  t.equal(find(objects, 'Deployment').spec.strategy.rollingUpdate.maxUnavailable, 1);
  t.equal(podOf(objects, 'understudy-operator').spec.hostNetwork, undefined);
});

t.test('the chart takes the settings that install takes, and a change restarts the pods', async (t) => {
  const schema = JSON.parse(readFileSync(join(MANIFESTS, 'values.schema.json'), 'utf8'));
  t.same(Object.keys(schema.properties.settings.properties).sort(), SETTABLE.toSorted());

  const settings = {
    ENABLED_BY_DEFAULT: true,
    ACTIONED_NAMESPACES: ['a', 'b'],
    NODE_HOLD_SECONDS: 0,
    MAX_SURGE: '5%',
    MIN_AVAILABLE: 'auto',
    STOP_DELAY_SECONDS: 0,
  };
  const [plain, changed] = await Promise.all([template(), template({ settings })]);
  const { data } = find(changed.objects, 'ConfigMap');
  t.hasStrict(data, {
    ENABLED_BY_DEFAULT: 'true',
    NODE_HOLD_SECONDS: '0',
    MAX_SURGE: '5%',
    MIN_AVAILABLE: 'auto',
    STOP_DELAY_SECONDS: '0',
  });
  t.same(readSettings(data).actionedNamespaces, ['a', 'b']);
  t.notSame(podOf(changed.objects).metadata.annotations, podOf(plain.objects).metadata.annotations);
});

t.test('with cert-manager and an existing Secret, the operator creates nothing', async (t) => {
  const { objects, stdout } = await template({ certManager: { enabled: true }, existingSecret: 'mine' });
  t.match(variablesOf(objects, 'understudy-operator'), { CREATE_TOKENS: 'false', CREATE_CERTIFICATE: 'false' });
  t.same(find(objects, 'Certificate', 'understudy-tls').spec.dnsNames, serviceHosts('ops'));
  t.notMatch(stdout, 'understudy-tokens');
});

t.test('the NetworkPolicy and the CRDs follow their values', async (t) => {
  const networkPolicy = { metacontrollerNamespace: 'meta', metricsNamespace: 'watch' };
  const { objects } = await template({ networkPolicy, features: { resources: true } });
  const admitted = find(objects, 'NetworkPolicy').spec.ingress.map(({ from = [] }) =>
    from.flatMap(({ namespaceSelector }) => Object.values(namespaceSelector.matchLabels)),
  );
  t.same(admitted, [[], ['meta'], ['true', 'watch']]);
  t.notMatch(objects.filter(isCrd).map(titleOf).join(), 'verticalpodautoscalers', "upstream's CRD is not overwritten");

  const without = await template({ networkPolicy: { enabled: false }, crds: { install: false } });
  t.notMatch(without.stdout, /^kind: (NetworkPolicy|CustomResourceDefinition)$/m);
});

t.test('the Prometheus Operator gets the shipped alerts, and scrapes the service', async (t) => {
  const on = { enabled: true, labels: { release: 'prometheus' } };
  const { objects } = await template({ serviceMonitor: { ...on, interval: '15s' }, prometheusRule: on });
  t.strictSame(find(objects, 'PrometheusRule').spec, readManifest('monitoring/alerts.yaml')[0]);

  const { metadata, spec } = find(objects, 'ServiceMonitor');
  const service = find(objects, 'Service');
  t.hasStrict(metadata.labels, on.labels);
  t.hasStrict(service.metadata.labels, spec.selector.matchLabels);
  t.same(spec.endpoints, [{ port: service.spec.ports[0].name, honorLabels: true, interval: '15s' }]);
});

t.test('the ConfigMap for Grafana holds the shipped dashboard', async (t) => {
  const text = readFileSync(join(MANIFESTS, 'monitoring/dashboard.json'), 'utf8');
  const { objects } = await template({ dashboard: { enabled: true } });
  t.hasStrict(find(objects, 'ConfigMap', 'understudy-dashboard'), {
    metadata: { namespace: 'ops', labels: { grafana_dashboard: '1' } },
    data: { 'understudy.json': text },
  });
});

const byName = (operator, ...values) => ({ key: 'kubernetes.io/metadata.name', operator, values });
const failing = (...matchExpressions) => ({
  webhooks: { failurePolicy: 'Fail', ...(matchExpressions.length > 0 && { namespaceSelector: { matchExpressions } }) },
});

t.test('the chart takes Fail with any selector that leaves its namespace out', async (t) => {
  for (const values of [
    failing(byName('In', 'shop')),
    failing({ key: 'tier', operator: 'Exists' }),
    { webhooks: { failurePolicy: 'Fail', namespaceSelector: { matchLabels: { tier: 'apps' } } } },
  ])
    t.match(await template(values), { code: 0 });
});

for (const [what, values, message] of [
  ['no image', { image: {} }, /set image.repository/],
  ['a tag in the repository', { image: { repository: 'example.com/u:1' } }, /repository/],
  ['a mistyped value', { replica: 3 }, /replica/],
  ['an unknown feature', { features: { volume: true } }, /volume/],
  ['a token among the settings', { settings: { HOOK_TOKEN: 'a' } }, /HOOK_TOKEN/],
  ['a setting of the wrong kind', { settings: { COOLDOWN_SECONDS: '1m' } }, /COOLDOWN_SECONDS/],
  ['a password in the URL', { settings: { PROMETHEUS_URL: 'http://a:hunter2@p' } }, /Secret understudy-settings/],
  ["the hooks' port for the webhooks", { admissionPort: 8443 }, /admissionPort/],
  ["the kubelet's port on the host's network", { hostNetwork: true, admissionPort: 10250 }, /kubelet/],
  ['a common label that selects the pods', { commonLabels: { 'app.kubernetes.io/name': 'a' } }, /kubernetes.io\/name/],
  ['a selector with no matchLabels', { webhooks: { namespaceSelector: { team: 'a' } } }, /team/],
  ['an unknown failure policy', { webhooks: { failurePolicy: 'fail' } }, /failurePolicy/],
  ['Fail with no selector', failing(), /Leave its namespace out.*kube-system, ops/],
  ['Fail with only other namespaces left out', failing(byName('NotIn', 'kube-system')), /Leave its namespace out/],
  ['Fail with its namespace chosen', failing(byName('In', 'shop', 'ops')), /Leave its namespace out/],
  [
    'Fail with a label that its namespace may lack',
    failing({ key: 'skip', operator: 'DoesNotExist' }),
    /Leave its namespace out/,
  ],
]) {
  t.test(`the chart refuses ${what}`, async (t) => {
    const { code, stderr } = await template(values);
    t.equal(code, 1);
    t.match(stderr, message);
    t.notMatch(stderr, 'hunter2');
  });
}

const tokensSecret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'understudy-tokens' } };
const patchTokens = (change) => [{ target: { kind: 'Secret' }, patch: JSON.stringify({ ...tokensSecret, ...change }) }];

t.test("an overlay's namespace and image reach every field, also in a feature that the overlay adds", async (t) => {
  const { objects, stdout } = await kustomize(
    overlay({ namespace: 'ops', components: OPTIONAL, transformers: ['namespace'] }),
  );
  t.notMatch(stdout, /namespace: understudy|\.understudy\.svc|\$\(NAMESPACE\)|: understudy:\d/);
  t.same(find(objects, 'Certificate', 'understudy-tls').spec.dnsNames, serviceHosts('ops'));
  t.equal(find(objects, 'ConfigMap').data.PROBE_IMAGE, `${IMAGE}:${VERSION}`);
});

t.test("an overlay's tokens are in its Secret and nowhere else, so no placeholder is left", async (t) => {
  const { objects, stdout } = await kustomize(overlay({ patches: patchTokens({ stringData: TOKENS }) }));
  t.same(find(objects, 'Secret', 'understudy-tokens').stringData, TOKENS);
  t.notMatch(stdout, /replace-\w+-token|\/admit\//);
});

t.test('an overlay can leave the Secret to another tool', async (t) => {
  const { objects } = await kustomize(overlay({ patches: patchTokens({ $patch: 'delete' }) }));
  t.equal(find(objects, 'Secret', 'understudy-tokens'), undefined);
  t.equal(variablesOf(objects, 'understudy-operator').CREATE_TOKENS, 'false');
});

t.test('the name of a generated Secret reaches the pods and the controllers', async (t) => {
  const literals = Object.entries(TOKENS).map((pair) => pair.join('='));
  const secretGenerator = [{ name: 'understudy-tokens', literals }];
  const { objects } = await kustomize(
    overlay({ resources: ALWAYS, transformers: ['namespace'], namespace: 'ops', secretGenerator }),
  );
  const { name } = objects.find(({ kind }) => kind === 'Secret').metadata;
  const used = [
    podOf(objects).spec.containers[0].envFrom.at(-1).secretRef.name,
    ...controllersOf(objects).map(({ spec }) => spec.endpointConfigs[0].authorization.secretRef.name),
  ];
  t.same([...new Set(used)], [name]);
});

t.test("Metacontroller's values allow what each shipped controller needs, with no wildcard", async (t) => {
  const { rules } = readManifest('metacontroller/values.yaml')[0].clusterRole;
  const shipped = loadManifests([...ALWAYS, ...OPTIONAL], 'ops');
  const ourResources = shipped.filter(isCrd).map(({ spec }) => spec.names.plural);
  const needs = (address, verbs, subresource = '') =>
    verbs.map((verb) => ({
      group: address.apiVersion.split('/').at(-2) ?? '',
      resource: address.resource + subresource,
      verb,
    }));
  const needed = controllersOf(shipped).flatMap(({ spec }) => {
    const children = spec.childResources ?? spec.attachments ?? [];
    return [
      ...(spec.resources ?? [spec.parentResource]).flatMap((parent) => [
        ...needs(parent, ['list', 'watch']),
        // No hook writes to a namespace.
        ...needs(parent, parent.resource === 'namespaces' ? [] : ['update']),
        ...needs(parent, ourResources.includes(parent.resource) ? ['update'] : [], '/status'),
        ...needs(parent, children.length > 0 ? ['update'] : [], '/finalizers'),
      ]),
      ...children.flatMap((child) => needs(child, ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'])),
    ];
  });
  const isAllowed = ({ group, resource, verb }) =>
    rules.some(
      (rule) => rule.apiGroups.includes(group) && rule.resources.includes(resource) && rule.verbs.includes(verb),
    );
  t.ok(needed.length > 0);
  t.same(
    needed.filter((need) => !isAllowed(need)),
    [],
  );
  t.notMatch(JSON.stringify(rules), '*');
});
