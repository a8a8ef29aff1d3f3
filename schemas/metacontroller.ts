// Metacontroller's hook messages. Versions v1 and v2 differ only in how a group keys its objects.
import Type, { type Static, type TSchema } from 'typebox';
import { Flag, MapOf } from './fields.js';
import type { LabelSelector } from './kubernetes.js';

type Kinds = Record<string, TSchema>;

/** Objects by kind (`Pod.v1`, `Deployment.apps/v1`), then by key. An absent kind was not asked for. */
const Groups = <K extends Kinds>(kinds: K) =>
  Type.Optional(
    Type.Unsafe<{ [Kind in keyof K]?: Record<string, Static<K[Kind]>> } | null>({
      type: 'object',
      nullable: true,
      properties: Object.fromEntries(Object.entries(kinds).map(([kind, schema]) => [kind, MapOf(schema)])),
    }),
  );

export const CustomizeRequest = <P extends TSchema>(parent: P) => Type.Object({ parent });

export const CompositeRequest = <P extends TSchema, C extends Kinds, R extends Kinds>(
  parent: P,
  children: C,
  related: R,
) => Type.Object({ parent, children: Groups(children), related: Groups(related), finalizing: Flag() });

export const DecoratorRequest = <O extends TSchema, A extends Kinds, R extends Kinds>(
  object: O,
  attachments: A,
  related: R,
) => Type.Object({ object, attachments: Groups(attachments), related: Groups(related), finalizing: Flag() });

/** Under v2, a rule with no `namespace` matches every namespace. Empty `names` match every name. */
export interface RelatedRule {
  apiVersion: string;
  resource: string;
  namespace?: string;
  names?: string[];
  labelSelector?: LabelSelector;
}

export interface CustomizeResponse {
  relatedResources: RelatedRule[];
}

export interface CompositeResponse<Status, Child = never> {
  status: Status;
  /** Metacontroller deletes every child that is left out. */
  children: Child[];
  resyncAfterSeconds?: number;
}

/** A label or an annotation is removed only by an explicit `null`. */
export type Changes = Record<string, string | null>;

export interface DecoratorResponse<Attachment = never> {
  labels?: Changes;
  annotations?: Changes;
  attachments?: Attachment[];
  resyncAfterSeconds?: number;
}
