// What it takes to play other tools: a mutating webhook, a policy, and client-go's way with a refused eviction.
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { PODS } from '../../hooks/kube/resources.js';
import { reviewOf } from '../../hooks/protocol/admission.js';
import { until } from '../rig/cluster.js';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const inNamespace = (name) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });
const podRules = (operation) => [
  { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: [operation] },
];

/** Gives a function that has `change(pod)` applied to each new pod of a namespace, from when it resolves. */
export async function startInjector(cluster) {
  const { ca, pair } = cluster.plane.access;
  const changes = new Map();
  const reached = new Set();
  const server = https.createServer(pair, async (request, response) => {
    const { uid, namespace, dryRun, object } = (await json(request)).request;
    if (dryRun) reached.add(namespace);
    else changes.get(namespace)(object);
    const patch = ['metadata', 'spec'].map((key) => ({ op: 'replace', path: `/${key}`, value: object[key] }));
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(reviewOf(uid, { patch })));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.parts.push({ stop: () => server.close().closeAllConnections() });

  return async (namespace, change) => {
    changes.set(namespace, change);
    await cluster.addNamespace(namespace);
    const webhook = {
      name: 'injector.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      namespaceSelector: inNamespace(namespace),
      rules: podRules('CREATE'),
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(ca) },
    };
    await cluster.kube.create(
      { apiVersion: ADMISSION, resource: 'mutatingwebhookconfigurations' },
      { metadata: { name: `injector-${namespace}` }, webhooks: [webhook] },
    );
    const probe = ['-n', namespace, 'run', 'probe', '--image=app:1', '--dry-run=server'];
    await until('the injector', () => cluster.kubectl(...probe).then(() => reached.has(namespace)));
  };
}

/** Refuses any update that changes `field` of a pod in this pod's namespace. The field must cover `annotation`. */
export async function forbidUpdates({ kube, kubectl }, { metadata: { namespace, name } }, field, annotation) {
  const metadata = { name: namespace };
  const spec = {
    matchConstraints: { namespaceSelector: inNamespace(namespace), resourceRules: podRules('UPDATE') },
    validations: [{ expression: `object.${field} == oldObject.${field}`, message: 'this is frozen' }],
  };
  await kube.create({ apiVersion: ADMISSION, resource: 'validatingadmissionpolicies' }, { metadata, spec });
  await kube.create(
    { apiVersion: ADMISSION, resource: 'validatingadmissionpolicybindings' },
    { metadata, spec: { policyName: namespace, validationActions: ['Deny'] } },
  );
  const probe = ['-n', namespace, 'annotate', PODS.resource, name, `${annotation}=probe`, '--dry-run=server'];
  await until('the policy', async () => (await kubectl(...probe)).stderr.includes('this is frozen'));
}

/** One call to evict a pod. client-go waits out a `Retry-After` up to ten times within it, or until the caller's deadline. */
export async function evictLikeClientGo({ plane }, { metadata: { namespace, name } }, deadline = Infinity) {
  const { server, ca, token } = plane.access;
  const url = `${server}/api/v1/namespaces/${namespace}/pods/${name}/eviction`;
  const options = {
    method: 'POST',
    ca,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
  };
  const body = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name } });
  for (let repeats = 0; ; repeats++) {
    const [response] = await once(https.request(url, options).end(body), 'response');
    const { statusCode, headers } = response.resume();
    if (statusCode !== 429 || !headers['retry-after'] || repeats === 10) return statusCode;
    await sleep(Math.max(0, Math.min(headers['retry-after'] * 1000, deadline - Date.now())));
    if (Date.now() >= deadline) return statusCode;
  }
}
