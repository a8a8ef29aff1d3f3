// A pod, with the fields that show a crash loop.
import Type, { type Static } from 'typebox';
import { Count, Flag, ListOf, OrNull, Text, Time } from './fields.js';
import { KubeObject, NamespacedMeta, PodSpec, PodStatus } from './kubernetes.js';

const Terminated = Type.Object({
  exitCode: Type.Optional(Type.Integer()),
  reason: Text(),
  startedAt: OrNull(Time()),
  finishedAt: OrNull(Time()),
});
export type Terminated = Static<typeof Terminated>;

const State = Type.Object({
  waiting: Type.Optional(Type.Object({ reason: Text() })),
  running: Type.Optional(Type.Object({ startedAt: OrNull(Time()) })),
  terminated: Type.Optional(Terminated),
});

const ContainerStatus = Type.Object({
  name: Type.String(),
  ready: Flag(),
  restartCount: Count(),
  state: Type.Optional(State),
  lastState: Type.Optional(State),
});
export type ContainerStatus = Static<typeof ContainerStatus>;

const Containers = ListOf(Type.Object({ name: Type.String(), restartPolicy: Text() }));

export const Pod = Type.Object({
  ...KubeObject.properties,
  metadata: Type.Object({ ...NamespacedMeta.properties, uid: Type.String({ minLength: 1 }) }),
  spec: Type.Optional(
    Type.Object({ ...PodSpec.properties, restartPolicy: Text(), initContainers: Containers, containers: Containers }),
  ),
  status: Type.Optional(
    Type.Object({
      ...PodStatus.properties,
      initContainerStatuses: ListOf(ContainerStatus),
      containerStatuses: ListOf(ContainerStatus),
    }),
  ),
});
export type Pod = Static<typeof Pod>;
