// The fields of pods, claims and storage classes that growing a claim reads.
import Type, { type Static } from 'typebox';
import { Count, Flag, IntOrString, ListOf, MapOf, OrNull, Text, Time } from './fields.js';
import { DraftMeta, KubeObject, NamespacedMeta, PodSpec, PodStatus, StatusConditions } from './kubernetes.js';

const Amounts = MapOf(IntOrString());
const Resources = Type.Optional(Type.Object({ requests: Amounts, limits: Amounts }));
const SecurityContext = Type.Optional(Type.Object({ runAsUser: Count() }));

const Container = Type.Object({
  name: Type.String(),
  ports: ListOf(Type.Object({ containerPort: Count() })),
  volumeMounts: ListOf(Type.Object({ name: Type.String() })),
  resources: Resources,
  securityContext: SecurityContext,
});
export type Container = Static<typeof Container>;

const MountingSpec = Type.Object({
  ...PodSpec.properties,
  containers: ListOf(Container),
  initContainers: ListOf(Container),
  hostNetwork: Flag(),
  os: Type.Optional(Type.Object({ name: Text() })),
  nodeSelector: MapOf(Type.String()),
  resources: Resources,
  securityContext: SecurityContext,
});
export type MountingSpec = Static<typeof MountingSpec>;

export const DraftPod = Type.Object({ metadata: DraftMeta, spec: MountingSpec });
export type DraftPod = Static<typeof DraftPod>;

const Running = Type.Optional(Type.Object({ startedAt: OrNull(Time()) }));
const ContainerStatus = Type.Object({ name: Type.String(), state: Type.Optional(Type.Object({ running: Running })) });

export const MountingPod = Type.Object({
  ...KubeObject.properties,
  metadata: NamespacedMeta,
  spec: MountingSpec,
  status: Type.Optional(
    Type.Object({ ...PodStatus.properties, podIP: Text(), initContainerStatuses: ListOf(ContainerStatus) }),
  ),
});
export type MountingPod = Static<typeof MountingPod>;

export const SizedClaim = Type.Object({
  ...KubeObject.properties,
  metadata: NamespacedMeta,
  spec: Type.Object({ storageClassName: Text(), resources: Resources }),
  status: Type.Optional(
    Type.Object({
      phase: Text(),
      capacity: Amounts,
      allocatedResourceStatuses: MapOf(Type.String()),
      conditions: StatusConditions,
    }),
  ),
});
export type SizedClaim = Static<typeof SizedClaim>;

export const StorageClass = Type.Object({ ...KubeObject.properties, allowVolumeExpansion: Flag() });
export type StorageClass = Static<typeof StorageClass>;
