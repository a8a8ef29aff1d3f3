// The soak's workloads, and what each of them is promised.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { isReady } from '../../hooks/kube/pods.js';
import { BUDGETS } from '../../hooks/kube/resources.js';
import { addressOf } from '../releases/restore.js';
import { until } from '../rig/cluster.js';
import { START_SECONDS, STOP_SECONDS } from '../rig/kubelet.js';
import * as objects from '../support/objects.js';

const PER_NAMESPACE = 12;
/** The webhook's timeout. An eviction that was decided before a scale-up can take effect for this long. */
const IN_FLIGHT_MS = 5000;
/** Time for a workload's controller to see that an evicted pod has gone. */
const CONTROLLER_LAG_MS = 2000;
/** Short, so that surges end while the next drain is under way. */
export const COOLDOWN_SECONDS = 20;

const FLOORS = [
  { replicas: 1, floor: '1' },
  { replicas: 2, floor: '100%' },
  { replicas: 2, floor: '2', budget: { minAvailable: 1 } },
];

/** These get no extra pod, and their scalers are generated. */
const IN_TURN = [
  { replicas: 3, floor: '2', kind: 'StatefulSet', spec: {} },
  { replicas: 2, floor: '100%', kind: 'StatefulSet', spec: { podManagementPolicy: 'Parallel' } },
  { replicas: 2, floor: '1', spec: { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } } },
].map((shape) => ({ ...shape, isInTurn: true }));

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
    ...IN_TURN,
  ],
  Replicas: [
    { replicas: 1, budget: { minAvailable: 1 } },
    { replicas: 2, budget: { minAvailable: 2 } },
    { replicas: 3, budget: { minAvailable: 3 } },
    { replicas: 2, budget: { minAvailable: 1 } },
    { replicas: 1, budget: { minAvailable: '50%' } },
    { replicas: 3, budget: { maxUnavailable: 1 } },
    ...FLOORS,
    ...IN_TURN,
  ],
};

/** The Ready pods that the budget and the floor promise at the declared replicas. */
export function promised({ budget = {}, floor = 0, declared, isInTurn }) {
  const count = (value) =>
    String(value).endsWith('%') ? Math.ceil((parseInt(value) * declared) / 100) : Number(value);
  const byBudget =
    budget.maxUnavailable === undefined ? count(budget.minAvailable ?? 0) : declared - budget.maxUnavailable;
  return Math.min(isInTurn ? declared - 1 : declared, Math.max(byBudget, count(floor)));
}

export const readyCount = ({ pods }) => [...pods.values()].filter(isReady).length;

/** Every workload that can surge has a cap of one pod. */
export async function deploy(cluster, surgeMode, count, startSeconds) {
  const fleet = [];
  const shapes = SHAPES[surgeMode];
  for (let index = 0; index < count; index++) {
    const shape = shapes[index % shapes.length];
    const { kind = 'Deployment', replicas, spec = { strategy: { rollingUpdate: { maxSurge: 1 } } } } = shape;
    const [namespace, name] = [`team-${Math.floor(index / PER_NAMESPACE)}`, `app-${index}`];
    if (index % PER_NAMESPACE === 0) await cluster.addNamespace(namespace);

    const manifest = objects.workload(kind, namespace, name, { replicas, ...spec });
    const seconds = startSeconds[Math.floor(index / shapes.length) % startSeconds.length];
    manifest.spec.template.metadata.annotations = { [START_SECONDS]: `${seconds}`, [STOP_SECONDS]: `${seconds / 2}` };
    manifest.metadata.annotations = shape.floor && { [ANNOTATIONS.minAvailable]: shape.floor };
    const scaler = { surgeMode, targetKind: kind, targetName: name, cooldownSeconds: COOLDOWN_SECONDS };
    await cluster.apply(
      manifest,
      ...(shape.budget ? [objects.budget(namespace, name, shape.budget)] : []),
      ...(shape.isInTurn ? [] : [objects.scaler(namespace, name, scaler)]),
    );
    fleet.push({
      ...shape,
      namespace,
      name,
      address: addressOf(manifest),
      declared: replicas,
      /** The live ones, by UID. */
      pods: new Map(),
      /** The calls that are under way. The drainer begins none while `isShrinking`. */
      evictions: new Set(),
      isShrinking: false,
    });
  }
  return fleet;
}

/** Between its first replicas and two more, so that the new count is never one that a raise could have set. */
export const rescale = (cluster, workload, history) =>
  (workload.declared === workload.replicas ? scaleUp : scaleDown)(cluster, workload, async (replicas) => {
    history.note(workload, `the soak scales it to ${replicas}`);
    await patiently('a change of scale', () => cluster.kube.patch(workload.address, { spec: { replicas } }));
  });

/** A call can fail while etcd is paused. */
export const patiently = (what, check) => until(what, check, 120);

const budgetStatus = ({ kube }, { namespace, name }) =>
  sleep(500).then(async () => (await kube.get({ ...BUDGETS, namespace, name })).status);

async function scaleUp(cluster, workload, scaleTo) {
  const replicas = workload.replicas + 2;
  await scaleTo(replicas);
  // A budget promises more only once its status has caught up.
  if (workload.budget)
    await patiently('the budget', async () => (await budgetStatus(cluster, workload)).expectedPods >= replicas);
  await Promise.all([sleep(IN_FLIGHT_MS), ...workload.evictions]);
  workload.declared = replicas;
}

/**
 * A controller that scales down asks no budget and no webhook, and chooses from its cache. If an eviction lands at the
 * same moment, it can keep the evicted pod and delete all the others, with or without Understudy. So evictions under way
 * end first. New ones wait for a budget's status, which is stale until it has seen the pods go. A floor gets no such help.
 */
async function scaleDown(cluster, workload, scaleTo) {
  workload.isShrinking = true;
  await Promise.all(workload.evictions);
  await sleep(CONTROLLER_LAG_MS);
  workload.declared = workload.replicas;
  await scaleTo(workload.replicas);
  if (workload.budget) {
    await patiently('the scale-down', async () => {
      const { currentHealthy } = await budgetStatus(cluster, workload);
      const { metadata, spec, status } = await cluster.kube.get(workload.address);
      const isDone = status.observedGeneration === metadata.generation && status.replicas <= spec.replicas;
      return isDone && currentHealthy <= readyCount(workload);
    });
  }
  workload.isShrinking = false;
}
