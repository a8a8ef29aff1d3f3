// Building blocks that mean the same to Ajv and to a CRD's structural schema.
import Type, { type Static, type TSchema, type TSchemaOptions } from 'typebox';

export const Text = (description?: string, options?: TSchemaOptions) =>
  Type.Optional(Type.String({ description, ...options }));

export const Count = (description?: string, options?: TSchemaOptions) =>
  Type.Optional(Type.Integer({ description, minimum: 0, ...options }));

export const Flag = (description?: string, options?: TSchemaOptions) =>
  Type.Optional(Type.Boolean({ description, ...options }));

/** The API server's own idea of the format is looser, and would store times that a hook then refuses. */
export const RFC_3339 = String.raw`^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-][01]\d:[0-5]\d)$`;

export const Time = (description?: string) => Type.String({ description, format: 'date-time', pattern: RFC_3339 });

export const ListOf = <T extends TSchema>(item: T, options?: TSchemaOptions) =>
  Type.Optional(Type.Array(item, options));

export const MapOf = <T extends TSchema>(value: T, options?: TSchemaOptions) =>
  Type.Optional(Type.Unsafe<Record<string, Static<T>>>({ type: 'object', additionalProperties: value, ...options }));

export const OneOf = <const T extends readonly string[]>(values: T, options?: TSchemaOptions) =>
  Type.Unsafe<T[number]>({ type: 'string', enum: values, ...options });

export const IntOrString = (options?: TSchemaOptions) =>
  Type.Unsafe<number | string>({
    anyOf: [{ type: 'integer' }, { type: 'string' }],
    'x-kubernetes-int-or-string': true,
    ...options,
  });

/** Go writes an unset pointer, map or time as `null`. */
export const OrNull = <T extends TSchema>(schema: T) =>
  Type.Optional(Type.Unsafe<Static<T> | null>({ ...schema, nullable: true }));

export const Condition = Type.Object({
  type: Type.String({ description: 'What the condition is about.' }),
  status: OneOf(['True', 'False', 'Unknown'], { description: 'Whether it holds.' }),
  reason: Type.String({ description: 'The cause, as one word from a fixed list.' }),
  message: Type.String({ description: 'The cause and the remedy, for people.' }),
  lastTransitionTime: Time('When the status last changed.'),
  observedGeneration: Count('The generation that the condition describes.'),
});
export type Condition = Static<typeof Condition>;

export const Conditions = (description: string) =>
  ListOf(Condition, { description, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });

/** Metacontroller adds this to every status that it writes. */
export const ObservedGeneration = Count('The generation that this status describes.');
