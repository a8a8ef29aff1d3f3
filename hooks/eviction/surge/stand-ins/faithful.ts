// Whether a stand-in is the pod that its ReplicaSet would have made.
//
// Admission saw the stand-in with another owner and another creator, and any webhook may act on those. The ReplicaSet's
// replacement has passed the real admission, so the two are compared. A false difference costs only a second start.
import { isDeepStrictEqual } from 'node:util';
import type { Pod, PodSpec } from '../../../../schemas/kubernetes.js';
import { addedTo, CHILD_LABEL, LAST_APPLIED } from '../../model/marks.js';
import { ownAffinityOf } from './placement.js';

type Field = 'labels' | 'annotations';
type Owned = { [field: string]: Owned | undefined };

/** Ours; those that come with the node; and a LimitRange's note of a default size, which a stand-in is given by us. */
const ALWAYS_DIFFERENT = /^(understudy\.internal\/|topology\.kubernetes\.io\/|kubernetes\.io\/limit-ranger$)/;

export function isFaithful(standIn: Pod, replacement: Pod): boolean {
  const added = [CHILD_LABEL, LAST_APPLIED, ...addedTo(standIn)];
  function essenceOf(pod: Pod) {
    const admitted = (field: Field) =>
      Object.entries(pod.metadata[field] ?? {}).filter(
        ([key]) =>
          !(pod === standIn && added.includes(key)) &&
          !ALWAYS_DIFFERENT.test(key) &&
          ![standIn, replacement].some((one) => wasWrittenLater(one, field, key)),
      );
    const {
      nodeName: _nodeName,
      schedulingGates: _gates,
      ephemeralContainers: _debuggers,
      ...spec
    } = (pod.spec ?? {}) as PodSpec & Record<string, unknown>;
    const text = JSON.stringify({ ...spec, affinity: ownAffinityOf(spec) });
    return [
      Object.fromEntries(admitted('labels')),
      Object.fromEntries(admitted('annotations')),
      JSON.parse(text.replace(/"kube-api-access-\w{5}"/g, '"kube-api-access"')) as unknown,
    ];
  }
  return isDeepStrictEqual(essenceOf(standIn), essenceOf(replacement));
}

/** Someone other than the pod's creator has set it, as a network plugin does once the pod is on its node. */
const wasWrittenLater = ({ metadata }: Pod, field: Field, key: string) =>
  ((metadata.managedFields ?? []) as { fieldsV1?: Owned }[]).some(
    ({ fieldsV1 }) => fieldsV1?.['f:metadata']?.[`f:${field}`]?.[`f:${key}`] && !fieldsV1['f:spec']?.['f:containers'],
  );
