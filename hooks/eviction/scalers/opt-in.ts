// Gives a PodDisruptionBudget an EvictionAutoScaler when it, its namespace or the settings ask for one.
import Type, { type Static } from 'typebox';
import type { Scaler } from '../../../schemas/eviction.js';
import { NamespacedMeta } from '../../../schemas/kubernetes.js';
import { DecoratorRequest, type DecoratorResponse } from '../../../schemas/metacontroller.js';
import { wantsScaler } from '../model/opt-in.js';
import type { Defaults } from '../model/options.js';
import { ATTACHMENTS, observeGenerated, RELATED } from './scaler.js';

export const NamedBudget = Type.Object({ metadata: NamespacedMeta });
export const OptInRequest = DecoratorRequest(NamedBudget, ATTACHMENTS, RELATED);

export function optIn(request: Static<typeof OptInRequest>, defaults: Defaults): DecoratorResponse<Scaler> {
  const generated = observeGenerated(request);
  return { attachments: generated.attachments(wantsScaler(request.object, generated.namespace, defaults)) };
}
