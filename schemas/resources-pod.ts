// A new pod, and the objects that bound its size, cut down to the fields that sizing reads.
import Type, { type Static } from 'typebox';
import { Count, IntOrString, ListOf, MapOf, Text } from './fields.js';
import { DraftMeta } from './kubernetes.js';

const Quantities = MapOf(IntOrString());
export type Quantities = Static<typeof Quantities>;

const Resources = Type.Optional(Type.Object({ requests: Quantities, limits: Quantities }));
export type Resources = Static<typeof Resources>;

const Container = Type.Object({ name: Type.String(), restartPolicy: Text(), resources: Resources });
export type Container = Static<typeof Container>;

export const NewPod = Type.Object({
  metadata: DraftMeta,
  spec: Type.Object({
    containers: Type.Array(Container),
    initContainers: ListOf(Container),
    resources: Resources,
    overhead: Quantities,
    priorityClassName: Text(),
    activeDeadlineSeconds: Count(),
  }),
});
export type NewPod = Static<typeof NewPod>;

export interface LimitRangeItem {
  type: string;
  min?: Quantities;
  max?: Quantities;
  default?: Quantities;
  defaultRequest?: Quantities;
  maxLimitRequestRatio?: Quantities;
}

export interface LimitRange {
  spec?: { limits?: LimitRangeItem[] | null };
}

export interface QuotaScope {
  scopeName: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values?: string[];
}

export interface Quota {
  metadata: { name: string };
  spec?: { scopes?: string[]; scopeSelector?: { matchExpressions?: QuotaScope[] } };
  status?: { hard?: Quantities; used?: Quantities };
}
