// The API server has three entries for the eviction webhook, and calls the next one only if the last gave no verdict.
import type { Denial, Verdict } from '../../../schemas/admission.js';
import type { Eviction } from '../../../schemas/kubernetes.js';
import { metadataPatch } from '../../protocol/admission.js';

export const ENTRIES = ['primary', 'standby', 'any'] as const;

/** A standby may become the primary. A connection that stayed open would then make both entries reach one replica. */
export const optionsOf = (entry: (typeof ENTRIES)[number]) => ({ keepAlive: entry !== 'standby' });

/** On an Eviction that we have let go. The later entries skip it. */
export const JUDGED = 'understudy.internal/judged';

export function verdictAt(entry: (typeof ENTRIES)[number], { metadata }: Eviction, deny: Denial | undefined): Verdict {
  // The last entry is a validating one, and may not patch.
  const isMarked = !deny && entry !== 'any' && metadata;
  return { deny, patch: isMarked ? metadataPatch(metadata, 'annotations', { [JUDGED]: 'true' }) : [] };
}
