// The VerticalPodAutoscaler's real updater evicts the one pod of a Deployment to resize it. The new pod is sized by the VPA's
// own admission controller in one cluster, and by our `resources` feature in another. This file plays the recommender.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ANNOTATIONS } from '../../../hooks/eviction/model/options.js';
import { AUTOSCALERS, crds } from '../../../schemas/resources.js';
import { freePort, start } from '../../rig/processes.js';
import { isInPool, printRuns, requesting, startTimes, watchMoves, withFloor } from './moves.js';

const { VPA_UPDATER_BIN, VPA_ADMISSION_BIN } = process.env;
const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  resource: 'leases',
  namespace: 'kube-system',
  name: 'vpa-admission-controller',
};

async function launch(cluster, name, program, flags) {
  const common = [`--kubeconfig=${cluster.plane.kubeconfig('peer')}`, `--address=127.0.0.1:${await freePort()}`];
  const handle = start(join(cluster.directory, `${name}.log`), program, [...common, ...flags]);
  cluster.parts.push(handle);
  return handle;
}

async function startAdmissionController(cluster) {
  const { ca, pair } = cluster.plane.access;
  const files = Object.entries({ 'client-ca-file': ca, 'tls-cert-file': pair.cert, 'tls-private-key': pair.key });
  for (const [flag, text] of files) writeFileSync(join(cluster.directory, flag), text);
  const port = await freePort();
  const controller = await launch(cluster, 'vpa-admission', VPA_ADMISSION_BIN, [
    ...files.map(([flag]) => `--${flag}=${join(cluster.directory, flag)}`),
    `--port=${port}`,
    '--register-by-url',
    '--webhook-address=https://127.0.0.1',
    `--webhook-port=${port}`,
  ]);
  // It takes the Lease once it has registered its webhook.
  await controller.until('the admission controller', () => cluster.kube.get(LEASE));
}

function recommend({ kube }, namespace, memory) {
  const size = { cpu: '100m', memory };
  const app = { containerName: 'app', target: size, lowerBound: size, upperBound: size };
  const status = { recommendation: { containerRecommendations: [app] } };
  return kube.patch({ ...AUTOSCALERS, namespace, name: 'web', subresource: 'status' }, { status });
}

async function resize(cluster, namespace, { startSeconds, floor }) {
  await withFloor(cluster, namespace, startSeconds, {
    workload: { pod: requesting({ cpu: '100m', memory: '128Mi' }) },
    annotations: { [ANNOTATIONS.minAvailable]: floor },
  });
  await cluster.apply({
    apiVersion: AUTOSCALERS.apiVersion,
    kind: 'VerticalPodAutoscaler',
    metadata: { namespace, name: 'web' },
    spec: {
      targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      updatePolicy: { updateMode: 'Recreate', minReplicas: 1 },
    },
  });
  const { pods, after } = await watchMoves(cluster, namespace, { isOurNode: isInPool(namespace) });
  const result = await after(() => recommend(cluster, namespace, '1Gi'));
  const sizes = pods().map(({ spec }) => spec.containers[0].resources.requests.memory);
  return `${result.pods}, ends with ${sizes.join(' and ')}, ${result.end}`;
}

async function measure(cluster, title, updaterFlags) {
  await launch(cluster, 'vpa-updater', VPA_UPDATER_BIN, updaterFlags);
  const floors = startTimes('25,90').map((startSeconds) => ({ startSeconds, floor: '1' }));
  const rows = [...floors, { ...floors[0], floor: '0' }].map(async (row, index) => [
    `${title}, 128Mi to 1Gi, ${row.startSeconds} s starts, floor ${row.floor}`,
    await resize(cluster, `resize-${index}`, row),
  ]);
  return Object.fromEntries(await Promise.all(rows));
}

await printRuns([
  [{ crds }, (cluster) => startAdmissionController(cluster).then(() => measure(cluster, 'VPA', []))],
  [
    { features: ['resources'] },
    (cluster) => measure(cluster, "VPA's updater with `resources`", ['--use-admission-controller-status=false']),
  ],
]);
