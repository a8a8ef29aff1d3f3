// The EvictionAutoScaler, a superset of Azure's, and the ReplicaSurge.
import Type, { type Static } from 'typebox';
import { conditionPath, crd } from './crd.js';
import {
  Conditions,
  Count,
  Flag,
  IntOrString,
  ListOf,
  MapOf,
  ObservedGeneration,
  OneOf,
  Text,
  Time,
} from './fields.js';
import { Budget, Claim, KubeObject, NamespacedMeta, Node, Pod, Requirement, Workload } from './kubernetes.js';
import { CompositeRequest } from './metacontroller.js';

export const SCALERS = { apiVersion: 'eviction-autoscaler.azure.com/v1', resource: 'evictionautoscalers' };
export const REPLICA_SURGES = { apiVersion: 'understudy.internal/v1alpha1', resource: 'replicasurges' };

export const DEFAULT_COOLDOWN_SECONDS = 60;
export const DEFAULT_MAX_HOLD_SECONDS = 300;
export const DEFAULT_STOP_DELAY_SECONDS = 5;

const LastEviction = (description: string) =>
  Type.Optional(
    Type.Object(
      {
        podName: Text('The pod that someone tried to evict.'),
        evictionTime: Type.Optional(Time('When they tried.')),
      },
      { description },
    ),
  );

const UNUSED = 'Not used. It is here so that the objects of an earlier release load whole.';

/** The customize hook sees nothing but the EvictionAutoScaler, so a record also names the objects that a sync needs. */
export const Attempt = Type.Object({
  podName: Type.String({ description: 'The pod that someone tried to evict.' }),
  evictionTime: Time('The latest attempt. A retry that is refused refreshes it at most every 15 seconds.'),
  firstEvictionTime: Type.Optional(Time('The first attempt of this run of retries.')),
  isAhead: Flag("The record is for a cordon or a drainer's taint on the pod's node, and not for an eviction."),
  requestedBy: Text('The user who tried to evict the pod.'),
  keepSeconds: Count('How long this record keeps its pod displaced, if that differs from the cooldown.'),
  heldTime: Type.Optional(Time("The time from which the hold's limit counts.")),
  stoppedTime: Type.Optional(
    Time('When a sibling that was stopping has stopped, or must have. The limit counts from then.'),
  ),
  leaveByTime: Type.Optional(Time("The known end of the pod's node, less the pod's grace period.")),
  deadline: Type.Optional(Time('When the hold ends if no pod comes. It is never later than leaveByTime.')),
  keptTime: Type.Optional(Time('When Understudy last let the eviction through, and something else kept the pod.')),
  admittedTime: Type.Optional(
    Time('Since when Understudy lets the eviction through. The pod counts as gone for 30 seconds after each attempt.'),
  ),
  budget: Text("The PodDisruptionBudget that selects the pod, if its name is not this object's."),
  selector: ListOf(Requirement, { description: "The budget's selector at the time. With no budget, the workload's." }),
  workloadSelector: ListOf(Requirement, {
    description: "The workload's selector, if the pod has a floor and a budget.",
  }),
  workload: Text('The kind and name of the workload whose replicas count the pod.'),
  replicaSet: Text('The ReplicaSet that the pod works for.'),
  deployment: Text('The Deployment of that ReplicaSet.'),
  claims: ListOf(Type.String(), { description: 'The PersistentVolumeClaims that the pod mounts.' }),
  autoscaler: Text('The HorizontalPodAutoscaler that drives the target.'),
  otherBudgets: ListOf(Type.String(), { description: 'Other PodDisruptionBudgets that select the pod.' }),
  node: Text("The pod's node."),
  avoidNodes: ListOf(Type.String(), { description: 'Draining nodes whose taints the pod tolerates.' }),
  lostNodes: ListOf(Type.String(), { description: "Nodes of the workload's pods that are not Ready, or have gone." }),
  ownerForbids: Text("Why the ReplicaSet's owner forbids a second pod."),
  extraPodSeenTime: Type.Optional(Time(UNUSED)),
  isKarpenterNode: Flag(UNUSED),
  topology: MapOf(Type.String(), { description: UNUSED }),
});
export type Attempt = Static<typeof Attempt>;

const Spec = Type.Object(
  {
    targetKind: Text('The kind of the workload to scale: deployment or statefulset, in any letter case.'),
    targetName: Text(
      'The name of the workload to scale. With no target, stand-ins serve any pods that ReplicaSets own.',
    ),
    surgeMode: Type.Optional(
      OneOf(['Auto', 'Replicas', 'StandIn'], {
        description:
          "Replicas raises the target's replicas. StandIn runs copies of the displaced pods, and writes nothing to the " +
          'workload. Auto, the default, scales the target where that works, and otherwise uses stand-ins.',
      }),
    ),
    maxSurge: Type.Optional(
      IntOrString({
        description:
          'The most extra pods for one workload: a number, or a percentage of its replicas, rounded up. The default is ' +
          "a Deployment's own maxSurge, 10% for a StatefulSet, and 25% for any other ReplicaSet. Setting it also " +
          'allows a second pod in spite of a Recreate strategy or a ReadWriteOnce claim.',
        minimum: 0,
        maximum: 10_000,
        pattern: '^[0-9]{1,4}%?$',
      }),
    ),
    minAvailable: Type.Optional(
      IntOrString({
        description:
          'The floor: how many pods of each workload must stay available through an eviction, with or without a ' +
          'budget. auto keeps what its rollout keeps. Or give a number, or a percentage of its replicas, rounded up. ' +
          '0 means none. The default comes from the annotation understudy.internal/min-available.',
        minimum: 0,
        maximum: 999_999_999,
        pattern: '^auto$|^([0-9]{1,9}|[0-9]{1,2}%|100%)$',
      }),
    ),
    maxHoldSeconds: Count('How long a hold waits while no pod comes. The default is 300.', { maximum: 86_400 }),
    observeOnly: Flag(
      'If true, the status and Events say what would be done. No pod is added and no eviction is held.',
    ),
    cooldownSeconds: Count('How long an eviction attempt keeps its pod displaced. The default is 60.', {
      minimum: 1,
      maximum: 86_400,
    }),
    suspend: Flag('If true, no attempt is recorded and no pod is added. A running surge ends as usual.'),
    lastEviction: LastEviction(
      'The latest eviction attempt. Understudy writes it. Patching it by hand asks for a surge.',
    ),
    evictions: MapOf(Attempt, {
      description:
        'Recent eviction attempts, by pod UID, and pods on draining nodes, by cordon-UID. Understudy writes and prunes them.',
    }),
    removal: Type.Optional(
      Type.Object(
        {
          time: Time('When it began.'),
          standIns: ListOf(Type.String(), { description: 'The UIDs of the stand-ins that are being given back.' }),
          replicas: Count('The replicas that the target is being lowered to.'),
        },
        { description: 'The latest removal of extra pods. Understudy writes it, so that no eviction relies on them.' },
      ),
    ),
    replicas: Count(
      'Always 0. The scale subresource reports it, so that a budget counts a stand-in as healthy but not as expected.',
      { enum: [0], default: 0 },
    ),
  },
  { description: 'How to add pods.', default: {} },
);

const Mode = (description: string) => OneOf(['Replicas', 'StandIn'], { description });

export const StandInStatus = Type.Object({
  name: Type.String({ description: 'The name of the pod.' }),
  uid: Text('The UID of the pod, once it exists.'),
  replicaSet: Type.String({ description: 'The ReplicaSet that it stands in for.' }),
  phase: OneOf(['Creating', 'Starting', 'Ready', 'Releasing', 'HandingOver'], {
    description: 'A Releasing pod is being evicted. A HandingOver pod is being given to its ReplicaSet.',
  }),
  since: Time('When it entered this phase.'),
  replaces: Text('The pod that the ReplicaSet will drop in its favour.'),
  keptFor: Text('The replacement that stays, because this pod cannot be adopted in its place.'),
  whyNotAdopted: Text('Why its ReplicaSet does not adopt it, such as the field in which it differs.'),
  isSurplus: Flag('It is handed over because nothing needs it and it cannot be evicted.'),
});
export type StandInStatus = Static<typeof StandInStatus>;

const Surge = Type.Object({
  mode: Mode('How the pods were added.'),
  extraPods: Type.Integer({ description: 'The most extra pods at one time.' }),
  startTime: Time('When the first pod was asked for.'),
  endTime: Type.Optional(Time('When the last pod was given back. Absent while the surge runs.')),
  hadNoPod: Flag('No extra pod of this surge has become available.'),
});
export type Surge = Static<typeof Surge>;

const Waiting = Type.Object({
  pods: Type.Array(Type.String(), { description: 'The pods whose evictions wait.' }),
  budget: Text('The budget that refuses them. Absent if Understudy holds them for a floor.'),
  shortfall: Text('How many pods are asked for, and how many one eviction would leave.'),
  waitsFor: Type.String({ description: 'The pod that they wait for.' }),
  dueTime: Type.Optional(Time('When that pod should be available. Absent if it has no room.')),
});
export type Waiting = Static<typeof Waiting>;

const Status = Type.Object(
  {
    observedGeneration: ObservedGeneration,
    serves: Text('The budget or the workload whose pods this object serves.'),
    selector: ListOf(Requirement, {
      description: "The budget's selector. The eviction webhook finds this object by it.",
    }),
    minAvailable: Type.Optional(
      IntOrString({ description: 'The floor that applies, from the spec, an annotation or a setting.' }),
    ),
    protection: Type.Optional(
      OneOf(['ExtraPod', 'InTurn', 'None'], {
        description:
          'What an eviction can wait for: an extra pod, the sibling that left before it, or nothing. Absent until the workload is known.',
      }),
    ),
    cooldownSeconds: Count('The cooldown that applies, if it comes from an annotation or a setting.'),
    minReplicas: Count(
      "The baseline: the target's replicas without our surge. With no target, the workloads' replicas.",
    ),
    desiredReplicas: Count('The baseline plus the extra pods.'),
    deploymentGeneration: Count('The generation of the target, as last seen.'),
    lastEviction: LastEviction('The last eviction that was handled.'),
    mode: Type.Optional(Mode('How pods are added.')),
    modeReason: Text('Why that mode is in use.'),
    displacedPods: ListOf(Type.String(), { description: 'Live pods with an eviction attempt inside the cooldown.' }),
    waiting: ListOf(Waiting, { description: 'The evictions that would still be refused, by workload.' }),
    standIns: ListOf(StandInStatus, { description: 'The stand-in pods.' }),
    standInSerial: Count('Counts up, so that the name of a stand-in is not used again.'),
    recentSurges: ListOf(Surge, { description: 'The last five surges, newest first.' }),
    lastResetTime: Type.Optional(
      Time("When another writer last put the target's replicas back in the middle of a surge."),
    ),
    conditions: Conditions('Ready, Degraded and Surging.'),
    pdbFloorPinned: Flag("Not used. It is here so that objects from Azure's controller load whole."),
  },
  { description: 'What Understudy sees and does.' },
);
export type ScalerStatus = Static<typeof Status>;

export const Scaler = Type.Object({
  ...KubeObject.properties,
  metadata: NamespacedMeta,
  spec: Type.Optional(Spec),
  status: Type.Optional(Status),
});
export type Scaler = Static<typeof Scaler>;

const ReplicaSurgeSpec = Type.Object(
  {
    baseline: Type.Integer({
      minimum: 0,
      description: 'The replicas to start from. At any other count, nothing is written.',
    }),
    replicas: Type.Integer({ minimum: 0, maximum: 2 ** 31 - 1, description: 'The replicas to run during the surge.' }),
    applied: Flag('True once the workload was seen to rise from the baseline. If it then goes back, it is left there.'),
  },
  { description: 'The raise.' },
);
export type Raise = Static<typeof ReplicaSurgeSpec>;

export const ReplicaSurge = Type.Object({ ...KubeObject.properties, spec: Type.Optional(ReplicaSurgeSpec) });
export type ReplicaSurge = Static<typeof ReplicaSurge>;

/** A workload as a decorator gets it. */
export const Scalable = Type.Object({ ...Workload.properties, kind: Type.String(), metadata: NamespacedMeta });
export type Scalable = Static<typeof Scalable>;

export const SURGE_GROUP = 'ReplicaSurge.understudy.internal/v1alpha1';

export const SyncRequest = CompositeRequest(
  Scaler,
  { 'Pod.v1': Pod, [SURGE_GROUP]: ReplicaSurge },
  {
    'PodDisruptionBudget.policy/v1': Budget,
    'Deployment.apps/v1': Workload,
    'StatefulSet.apps/v1': Workload,
    'ReplicaSet.apps/v1': Workload,
    'Pod.v1': Pod,
    'PersistentVolumeClaim.v1': Claim,
    'Node.v1': Node,
    'Namespace.v1': KubeObject,
  },
);
export type SyncRequest = Static<typeof SyncRequest>;

export const crds = [
  crd({
    group: 'eviction-autoscaler.azure.com',
    version: 'v1',
    scope: 'Namespaced',
    names: { kind: 'EvictionAutoScaler', plural: SCALERS.resource, shortNames: ['eas'] },
    description:
      'Adds a pod before an eviction that its PodDisruptionBudget or its floor would not allow. It serves the budget or the workload of the same name.',
    spec: Spec,
    status: Status,
    scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' },
    columns: [
      { name: 'Target', type: 'string', jsonPath: '.spec.targetName' },
      { name: 'Mode', type: 'string', jsonPath: '.status.mode' },
      { name: 'Baseline', type: 'integer', jsonPath: '.status.minReplicas' },
      { name: 'Desired', type: 'integer', jsonPath: '.status.desiredReplicas' },
      { name: 'Ready', type: 'string', jsonPath: conditionPath('Ready', 'status') },
      { name: 'Reason', type: 'string', jsonPath: conditionPath('Ready', 'reason') },
      { name: 'Last eviction', type: 'date', jsonPath: '.spec.lastEviction.evictionTime' },
      { name: 'Floor', type: 'string', jsonPath: '.status.minAvailable' },
      { name: 'Serves', type: 'string', jsonPath: '.status.serves' },
      { name: 'Protection', type: 'string', jsonPath: '.status.protection' },
      { name: 'Mode reason', type: 'string', jsonPath: '.status.modeReason', priority: 1 },
      { name: 'Displaced', type: 'string', jsonPath: '.status.displacedPods', priority: 1 },
      { name: 'Message', type: 'string', jsonPath: conditionPath('Ready', 'message'), priority: 1 },
    ],
  }),
  crd({
    group: 'understudy.internal',
    version: 'v1alpha1',
    scope: 'Namespaced',
    names: { kind: 'ReplicaSurge', plural: REPLICA_SURGES.resource },
    description:
      'Raises the replicas of the workload that it is named after (deployment-NAME or statefulset-NAME) for as long as ' +
      'it exists. An EvictionAutoScaler creates and deletes it.',
    spec: ReplicaSurgeSpec,
    columns: [
      { name: 'Baseline', type: 'integer', jsonPath: '.spec.baseline' },
      { name: 'Replicas', type: 'integer', jsonPath: '.spec.replicas' },
    ],
  }),
];
