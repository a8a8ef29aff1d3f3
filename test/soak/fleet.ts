// The soak's workloads, and the judge that watches them.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS } from '../../hooks/eviction/model/options.js';
import { BASELINE, RAISED_TO } from '../../hooks/eviction/model/baseline.js';
import { isLive, isReady } from '../../hooks/kube/pods.js';
import { BUDGETS, DEPLOYMENTS, PODS } from '../../hooks/kube/resources.js';
import { until } from '../rig/cluster.js';
import { START_SECONDS, STOP_SECONDS } from '../rig/kubelet.js';
import * as objects from '../support/objects.js';

const PER_NAMESPACE = 12;
/** The webhook's timeout. An eviction that was decided before a scale-up can take effect for this long. */
const IN_FLIGHT_MS = 5000;
/** Short, so that surges end while the next drain is under way. */
export const COOLDOWN_SECONDS = 20;

const FLOORS = [
  { replicas: 1, floor: '1' },
  { replicas: 2, floor: '100%' },
  { replicas: 2, floor: '2', budget: { minAvailable: 1 } },
];

/** Replicas mode gets the budgets that scaling can open. */
const SHAPES = {
  StandIn: [
    { replicas: 1, budget: { minAvailable: 1 } },
    { replicas: 2, budget: { minAvailable: 2 } },
    { replicas: 3, budget: { minAvailable: '80%' } },
    { replicas: 2, budget: { minAvailable: '100%' } },
    { replicas: 1, budget: { maxUnavailable: 0 } },
    { replicas: 3, budget: { maxUnavailable: 1 } },
    ...FLOORS,
  ],
  Replicas: [
    { replicas: 1, budget: { minAvailable: 1 } },
    { replicas: 2, budget: { minAvailable: 2 } },
    { replicas: 3, budget: { minAvailable: 3 } },
    { replicas: 2, budget: { minAvailable: 1 } },
    { replicas: 1, budget: { minAvailable: '50%' } },
    { replicas: 3, budget: { maxUnavailable: 1 } },
    ...FLOORS,
  ],
};

/** The Ready pods that the budget and the floor promise at the declared replicas. */
function promised({ budget = {}, floor = 0, declared }) {
  const count = (value) =>
    String(value).endsWith('%') ? Math.ceil((parseInt(value) * declared) / 100) : Number(value);
  const byBudget =
    budget.maxUnavailable === undefined ? count(budget.minAvailable ?? 0) : declared - budget.maxUnavailable;
  return Math.min(declared, Math.max(byBudget, count(floor)));
}

/** Every workload has a cap of one pod. */
export async function deploy(cluster, surgeMode, count, startSeconds) {
  const fleet = new Map();
  const shapes = SHAPES[surgeMode];
  for (let index = 0; index < count; index++) {
    const shape = shapes[index % shapes.length];
    const [namespace, name] = [`team-${Math.floor(index / PER_NAMESPACE)}`, `app-${index}`];
    if (index % PER_NAMESPACE === 0) await cluster.addNamespace(namespace);

    const manifest = objects.workload('Deployment', namespace, name, {
      replicas: shape.replicas,
      strategy: { rollingUpdate: { maxSurge: 1 } },
    });
    const seconds = startSeconds[Math.floor(index / shapes.length) % startSeconds.length];
    manifest.spec.template.metadata.annotations = { [START_SECONDS]: `${seconds}`, [STOP_SECONDS]: `${seconds / 2}` };
    manifest.metadata.annotations = shape.floor && { [ANNOTATIONS.minAvailable]: shape.floor };
    await cluster.apply(
      manifest,
      ...(shape.budget ? [objects.budget(namespace, name, shape.budget)] : []),
      objects.scaler(namespace, name, {
        surgeMode,
        targetKind: 'Deployment',
        targetName: name,
        cooldownSeconds: COOLDOWN_SECONDS,
      }),
    );
    fleet.set(name, { ...shape, namespace, name, declared: shape.replicas, pods: new Map() });
  }
  return fleet;
}

/** Notes each fall below a budget or a floor, and each pod past the cap. Resolves once every workload is whole. */
export async function judge(cluster, fleet, log) {
  const found = { dips: [], pastCap: 0 };
  await cluster.watch(PODS, (current, previous) => {
    const { uid, name, labels } = (current ?? previous).metadata;
    const workload = fleet.get(labels.app);
    const count = (test) => [...workload.pods.values()].filter(test).length;
    const before = { ready: count(isReady), standIns: count(objects.isStandIn) };
    if (previous) workload.pods.delete(previous.metadata.uid);
    if (current && isLive(current)) workload.pods.set(uid, current);
    if (count(isReady) < Math.min(before.ready, promised(workload))) {
      const isBelowBudget = count(isReady) < promised({ ...workload, floor: 0 });
      found.dips.push({ workload, at: Date.now(), isBelowBudget });
      log(
        `dip: ${labels.app} has ${count(isReady)} Ready of ${promised(workload)}, after losing ${name} at ${new Date().toISOString()}`,
      );
    }
    if (count(objects.isStandIn) > Math.max(1, before.standIns)) {
      found.pastCap++;
      log(`past the cap: ${labels.app}, with ${name} at ${new Date().toISOString()}`);
    }
  });
  await cluster.watch(DEPLOYMENTS, (current) => {
    const { labels = {} } = current.metadata;
    if (labels[RAISED_TO] - labels[BASELINE] > 1) found.pastCap++;
  });
  const isWhole = ({ pods, declared }) => [...pods.values()].filter(isReady).length === declared;
  await until('the workloads', () => [...fleet.values()].every(isWhole), 180);
  return found;
}

/** Between its first replicas and two more, so that the new count is never one that a raise could have set. */
export async function rescale({ kube }, workload) {
  const { namespace, name, replicas: first, declared } = workload;
  const replicas = declared === first ? first + 2 : first;
  workload.declared = Math.min(declared, replicas);
  await kube.patch({ ...DEPLOYMENTS, namespace, name }, { spec: { replicas } });
  if (replicas > declared) {
    // A budget promises more only once its status has caught up.
    const expected = async () => (await kube.get({ ...BUDGETS, namespace, name })).status.expectedPods;
    if (workload.budget)
      await until(`the budget of ${name}`, () => sleep(500).then(async () => (await expected()) >= replicas));
    await sleep(IN_FLIGHT_MS);
  }
  workload.declared = replicas;
}
