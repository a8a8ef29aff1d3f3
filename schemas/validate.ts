import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import type { Static, TSchema } from 'typebox';
import { RFC_3339 } from './fields.js';
import { mapFields } from './map-fields.js';

/** A mistake in what was sent. The message names the field or the value, and is safe to show to the sender. */
export class BadInput extends Error {}

// Nothing is coerced, filled in or stripped: a handler sees what was sent.
const ajv = new Ajv({
  strict: false,
  // These only slow the start down.
  inlineRefs: false,
  validateSchema: false,
  code: { optimize: false },
  formats: { 'date-time': (text: string) => !Number.isNaN(Date.parse(text)) },
});

const validators = new Map<TSchema, ValidateFunction>();
/** The name that Ajv has for each part of a schema, by the part's JSON. */
const names = new Map<string, string>();

/** Many schemas hold a pod or metadata, and Ajv compiles a part that has a name only once. */
function byReference(_key: string, value: unknown): unknown {
  const part = value as { properties?: object } | null;
  if (!part?.properties) return part;
  const json = JSON.stringify(part);
  if (!names.has(json)) {
    names.set(json, `part${names.size}`);
    ajv.addSchema(part, names.get(json));
  }
  return { $ref: names.get(json) };
}

export function compile(schema: TSchema): ValidateFunction {
  const isValid = validators.get(schema) ?? ajv.compile(mapFields(schema, byReference));
  validators.set(schema, isValid);
  return isValid;
}

/** Gives `value` back with its type, or throws BadInput. `subject` starts the path in the message. */
export function validate<T extends TSchema>(schema: T, value: unknown, subject: string): Static<T> {
  const isValid = compile(schema);
  if (isValid(value)) return value as Static<T>;
  throw new BadInput(describe(isValid.errors ?? [], subject));
}

/** Gives bad input back as a value, so that one object's mistake does not stop the work on others. */
export function catchBadInput<T>(read: () => T): T | BadInput {
  try {
    return read();
  } catch (error) {
    if (error instanceof BadInput) return error;
    throw error;
  }
}

function describe(errors: ErrorObject[], subject: string): string {
  const [first] = errors;
  if (!first) return `${subject} is not valid`;
  const steps = first.instancePath.split('/').slice(1);
  const path = subject + steps.map((step) => accessor(step.replaceAll('~1', '/').replaceAll('~0', '~'))).join('');
  const params = first.params as {
    missingProperty?: string;
    allowedValues?: unknown[];
    format?: string;
    pattern?: string;
  };
  if (params.missingProperty) return `${path}${accessor(params.missingProperty)} is required`;
  if (params.allowedValues) return `${path} must be one of ${params.allowedValues.join(', ')}`;
  if (params.format || params.pattern === RFC_3339) return `${path} must be a time such as 2026-01-31T12:00:00Z`;
  if (params.pattern?.endsWith('%$')) return `${path} must be a number with no quotes, or a percentage such as "25%"`;
  const alternatives = errors.filter((error) => error.keyword !== 'anyOf').map((error) => error.message);
  return `${path} ${alternatives.join(', or ')}`;
}

const accessor = (key: string) => (/^[a-z]\w{0,63}$/i.test(key) ? `.${key}` : `[${quote(key)}]`);

/** Quotes, escapes and shortens a user's text, for use in a message. */
export const quote = (text: string) => JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);
