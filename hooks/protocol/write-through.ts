// A decorator can change only labels and annotations. To change a spec, it puts an order in an annotation, and a
// mutating webhook carries the order out and removes it, in the same write.
//
// An order names the resourceVersion that the decorator saw, and holds for no other. So it runs at most once, on
// exactly the object that it was decided on, and a copy that `rollout undo` or `apply` brings back does nothing.
import Type, { type Static, type TSchema } from 'typebox';
import type { AdmissionRequest, PatchOperation, Verdict } from '../../schemas/admission.js';
import type { KubeObject } from '../../schemas/kubernetes.js';
import type { DecoratorResponse } from '../../schemas/metacontroller.js';
import { validate } from '../../schemas/validate.js';
import { secondsUntil } from '../kube/time.js';
import { metadataPatch } from './admission.js';

export const ORDER = 'understudy.internal/write-through';

const RETRY_MS = 5000;

const Order = Type.Object({ resourceVersion: Type.String(), round: Type.Integer(), change: Type.Unknown() });

/** The decorator's half: orders `change`, or withdraws any order if it is undefined. */
export function order(object: KubeObject, change: unknown, now: number): DecoratorResponse {
  const left = object.metadata.annotations?.[ORDER];
  if (change === undefined) return { annotations: left === undefined ? {} : { [ORDER]: null } };

  // The webhook fails open, so an order that is still there was missed. Each new one is a write, which causes a sync:
  // one a round keeps that from looping.
  const round = Math.floor(now / RETRY_MS);
  const { resourceVersion = '' } = object.metadata;
  const text = left && read(left)?.round === round ? left : JSON.stringify({ resourceVersion, round, change });
  return { annotations: { [ORDER]: text }, resyncAfterSeconds: secondsUntil([(round + 1) * RETRY_MS], now) };
}

/** The webhook's half: turns a valid order into a patch, and allows any other write unchanged. */
export function carryOut<T extends KubeObject, C extends TSchema>(
  { object, oldObject }: AdmissionRequest<T>,
  schema: C,
  patchFor: (change: Static<C>, object: T) => PatchOperation[],
): Verdict {
  const given = read(object.metadata.annotations?.[ORDER] ?? '');
  if (!given || given.resourceVersion !== oldObject?.metadata.resourceVersion) return {};
  const patch = patchFor(validate(schema, given.change, ORDER), object);
  return { patch: [...patch, ...metadataPatch(object.metadata, 'annotations', { [ORDER]: null })] };
}

function read(text: string): Static<typeof Order> | undefined {
  try {
    return validate(Order, JSON.parse(text), ORDER);
  } catch {
    return undefined;
  }
}
