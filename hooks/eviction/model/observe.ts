// Sorts the objects of a sync request. Nothing is decided here.
import { type Attempt, type Raise, type Scaler, SURGE_GROUP, type SyncRequest } from '../../../schemas/eviction.js';
import type { Budget, Claim, KubeObject, Node, Pod, Workload } from '../../../schemas/kubernetes.js';
import {
  controllerOf,
  createdAt,
  hasEnded,
  isAvailable,
  isLive,
  isReady,
  readinessChangedAt,
} from '../../kube/pods.js';
import { matches } from '../../kube/selector.js';
import { instantOf } from '../../kube/time.js';
import { named, objectsIn } from '../../protocol/metacontroller.js';
import { baselineOf, raiseIn, surgeName } from './baseline.js';
import { isStandIn } from './marks.js';
import { migrate, migratePod } from './migrate.js';
import { isCordonInForce, isDraining, lostSince } from './nodes.js';
import { type Defaults, type Options, optionsOf } from './options.js';
import { keyOfWorkload, replicaSetOf, workloadOf } from './owners.js';
import { isGeneratedForFloor, workloadsServedBy } from './serving.js';
import { attemptsOf, expiryOf, manualRequestOf, targetOf } from './spec.js';

export interface Target {
  kind: 'Deployment' | 'StatefulSet';
  /** `Kind/name`, as `workloadOf` gives it. */
  key: string;
  workload: Workload;
  baseline: number;
  /** Our ReplicaSurge for it, and when that was created. */
  raise?: Raise;
  raisedAt?: number;
}

export interface Observed {
  /** Its `status.cooldownSeconds` is current. */
  scaler: Scaler;
  now: number;
  /** The budget that the scaler is named after. */
  budget?: Budget;
  /** That one, and those that the records name. */
  budgets: Budget[];
  target?: Target;
  /** The target, or the workload of the scaler's name. */
  subject?: Workload;
  /** By `Kind/name`: the subject, and the owners of pods with a record. */
  workloads: Map<string, Workload>;
  claims: Claim[];
  namespace?: KubeObject;
  nodeNamed: (name: string | undefined) => Node | undefined;
  /** The options for the workload of the latest attempt, or for the subject. */
  options: Options;
  /** False if the request has no pods, as for an idle scaler. */
  podsObserved: boolean;
  /** The workloads' own live pods. A stand-in is among them from the moment that it is handed over. */
  pods: Pod[];
  /** Their pods that are terminating. */
  stopping: Pod[];
  /** Our stand-ins, except those that are terminating. */
  standIns: Pod[];
  /** The stand-ins that came as children. A very new one may have come only as a related pod. */
  childNames: Set<string>;
  /** The names of all pods in the request, terminating ones included. */
  podNames: Set<string>;
  /** The workload whose replicas count this pod, if it is in the request. */
  workloadFor: (pod: Pod) => Workload | undefined;
  optionsFor: (pod: Pod) => Options;
  /** Ready for `minReadySeconds`, on a node that is Ready. */
  isAvailable: (pod: Pod) => boolean;
  /** Each pod has one of these two times. */
  availableSince: (pod: Pod) => number | undefined;
  awaySince: (pod: Pod) => number | undefined;
  /** It is Ready, on a node that is Ready. Only such a pod is ever held for a floor. */
  isServing: (pod: Pod) => boolean;
  /** The eviction that keeps this pod displaced, or else the cordon. */
  attemptOn: (pod: Pod) => Attempt | undefined;
  /** The draining nodes whose taints the pod tolerates. */
  nodesAvoidedBy: (pod: Pod) => string[];
  /** It may go with its node: that is lost, or is such a node and nobody is evicting the pod. */
  isStranded: (pod: Pod) => boolean;
}

/** The webhook adds the evicted pod's workload, which may be of a kind that Metacontroller cannot watch. */
export type Observation = SyncRequest & { workload?: Workload };

export function observe(request: Observation, now: number, defaults: Defaults): Observed {
  const { children, related } = request;
  const parent = migrate(request.parent);
  const { namespace, name } = parent.metadata;
  const workloads = workloadsIn(request, attemptsOf(parent));
  const [subject] = workloadsServedBy(parent).flatMap((key) => workloads.get(key) ?? []);
  const budgets = objectsIn(related?.['PodDisruptionBudget.policy/v1'], namespace);
  const budget = ownBudget(parent, named(budgets, name), subject);
  const attempts = attemptsOf(parent);

  const [latest] = attempts;
  const home = named(Object.values(related?.['Namespace.v1'] ?? {}), namespace);
  const budgetOfOptions = named(budgets, latest?.budget) ?? budget;
  const known = new Map<Workload | undefined, Options>();
  function optionsOn(workload: Workload | undefined): Options {
    const options =
      known.get(workload) ??
      optionsOf({ scaler: parent, workload, budget: budgetOfOptions, namespace: home, defaults });
    known.set(workload, options);
    return options;
  }
  const options = optionsOn(workloads.get(latest?.workload ?? '') ?? subject);
  const scaler = { ...parent, status: { ...parent.status, cooldownSeconds: options.cooldownSeconds } };

  const childPods = objectsIn(children?.['Pod.v1'], namespace).map(migratePod);
  const childNames = new Set(childPods.map((pod) => pod.metadata.name));
  const visible = objectsIn(related?.['Pod.v1'], namespace).map(migratePod);
  const others = visible.filter((pod) => !childNames.has(pod.metadata.name));
  const ours = [
    ...childPods,
    ...others.filter((pod) => isStandIn(pod) && controllerOf(pod)?.uid === parent.metadata.uid),
  ];
  const manual = manualRequestOf(parent);
  const nodes = new Map(Object.values(related?.['Node.v1'] ?? {}).map((node) => [node.metadata.name, node]));
  const nodeNamed = (name = '') => nodes.get(name);
  const live = attempts.filter((attempt) => now < expiryOf(scaler, attempt));
  const evictions = new Map(live.filter(({ isAhead }) => !isAhead).map((attempt) => [attempt.uid, attempt]));
  const cordons = new Map(
    live.filter((one) => one.isAhead && isCordonInForce(one, nodeNamed(one.node))).map((one) => [one.uid, one]),
  );
  // The workload's newest record knows best.
  const avoided = new Map(live.toReversed().map((attempt) => [attempt.workload, attempt.avoidNodes]));
  const nodesAvoidedBy = (pod: Pod) => (avoided.get(workloadOf(pod)) ?? []).filter(isStillDraining);
  /** A node that is not in the request is taken to be as its record says. */
  function isStillDraining(name: string | undefined) {
    const node = nodeNamed(name);
    return !node || isDraining(node);
  }
  const recordedAsLost = new Set(live.flatMap(({ lostNodes = [] }) => lostNodes));
  function lostAt({ spec: { nodeName = '' } = {} }: Pod) {
    const node = nodeNamed(nodeName);
    if (node) return lostSince(node);
    return recordedAsLost.has(nodeName) ? now : undefined;
  }

  const replicaSetFor = (pod: Pod) => workloads.get(`ReplicaSet/${replicaSetOf(pod)?.name}`);
  function workloadFor(pod: Pod) {
    const replicaSet = replicaSetFor(pod);
    const hasDeployment = replicaSet && controllerOf(replicaSet)?.kind === 'Deployment';
    return workloads.get(workloadOf(pod)) ?? (hasDeployment ? undefined : replicaSet);
  }

  const minReadySeconds = (pod: Pod) => (workloadFor(pod) ?? replicaSetFor(pod))?.spec.minReadySeconds ?? 0;
  const isServing = (pod: Pod) => isReady(pod) && lostAt(pod) === undefined;
  const canServe = (pod: Pod) => isServing(pod) && isAvailable(pod, minReadySeconds(pod), now);

  return {
    scaler,
    now,
    budget,
    budgets: budgets.filter(
      (one) => one === budget || attempts.some((attempt) => attempt.budget === one.metadata.name),
    ),
    target: findTarget(parent, workloads, children),
    subject,
    workloads,
    claims: objectsIn(related?.['PersistentVolumeClaim.v1'], namespace),
    namespace: home,
    nodeNamed,
    options,
    podsObserved: !!related?.['Pod.v1'] && !(manual && visible.length === 0),
    pods: others.filter((pod) => isLive(pod) && !isStandIn(pod)),
    stopping: others.filter((pod) => pod.metadata.deletionTimestamp && !hasEnded(pod) && !isStandIn(pod)),
    standIns: ours.filter((pod) => !pod.metadata.deletionTimestamp),
    childNames,
    podNames: new Set([...childNames, ...visible.map((pod) => pod.metadata.name)]),
    workloadFor,
    optionsFor: (pod) => optionsOn(workloadFor(pod)),
    isAvailable: canServe,
    availableSince: (pod) => (canServe(pod) ? readinessChangedAt(pod) + minReadySeconds(pod) * 1000 : undefined),
    awaySince: (pod) =>
      canServe(pod) ? undefined : (lostAt(pod) ?? Math.max(createdAt(pod), readinessChangedAt(pod))),
    isServing,
    attemptOn({ metadata: { name, uid = '' } }) {
      // A request by hand has no UID, and counts for the pod that it names.
      if (name === manual?.podName && now < expiryOf(scaler, manual)) return manual;
      return evictions.get(uid) ?? cordons.get(uid);
    },
    nodesAvoidedBy,
    isStranded: (pod) =>
      lostAt(pod) !== undefined ||
      (nodesAvoidedBy(pod).includes(pod.spec?.nodeName ?? '') && !evictions.has(pod.metadata.uid ?? '')),
  };
}

function workloadsIn(
  { parent, related, workload: added }: Observation,
  attempts: readonly Attempt[],
): Map<string, Workload> {
  const workloads = new Map<string, Workload>(added && [[keyOfWorkload(added), added]]);
  for (const kind of ['Deployment', 'StatefulSet', 'ReplicaSet'] as const) {
    for (const workload of objectsIn(related?.[`${kind}.apps/v1`], parent.metadata.namespace)) {
      const key = `${kind}/${workload.metadata.name}`;
      const ownerForbids = attempts.find((attempt) => attempt.workload === key)?.ownerForbids;
      workloads.set(key, { apiVersion: 'apps/v1', kind, ...workload, ownerForbids });
    }
  }
  return workloads;
}

/** A scaler that was generated for a floor may have the name of a budget for other pods. */
function ownBudget(scaler: Scaler, budget: Budget | undefined, subject: Workload | undefined) {
  const isUnrelated =
    isGeneratedForFloor(scaler) &&
    !matches(budget?.spec?.selector, subject?.spec.template?.metadata?.labels) &&
    attemptsOf(scaler).every((attempt) => attempt.budget || attempt.workload?.endsWith(`/${scaler.metadata.name}`));
  return isUnrelated ? undefined : budget;
}

function findTarget(
  scaler: Scaler,
  workloads: Map<string, Workload>,
  children: SyncRequest['children'],
): Target | undefined {
  const wanted = targetOf(scaler);
  const key = `${wanted?.kind}/${wanted?.name}`;
  const workload = workloads.get(key);
  if (!wanted || !workload) return undefined;
  const surges = objectsIn(children?.[SURGE_GROUP], scaler.metadata.namespace);
  const surge = named(surges, surgeName(wanted.kind, wanted.name));
  const created = surge?.metadata.creationTimestamp;
  const raisedAt = created ? instantOf(created) : undefined;
  return { kind: wanted.kind, key, workload, baseline: baselineOf(workload), raise: raiseIn(surge), raisedAt };
}
