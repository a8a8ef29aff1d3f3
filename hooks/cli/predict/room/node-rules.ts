// The scheduler's rules that depend on a node alone.
import type { Node, Pod } from '../../../../schemas/kubernetes.js';
import { matches } from '../../../kube/selector.js';
import { constraintsOf, type NodeRequirement, type NodeSelector } from './objects.js';

export const toleratesTaints = (pod: Pod, node: Node) =>
  (node.spec?.taints ?? []).every(
    (taint) =>
      taint.effect === 'PreferNoSchedule' ||
      pod.spec?.tolerations?.some(
        ({ key, operator, value = '', effect }) =>
          (!key || key === taint.key) &&
          (!effect || effect === taint.effect) &&
          (operator === 'Exists' || value === (taint.value ?? '')),
      ),
  );

export function selectsNode(pod: Pod, node: Node): boolean {
  const { nodeSelector = {}, affinity } = constraintsOf(pod);
  return (
    Object.entries(nodeSelector).every(([key, value]) => node.metadata.labels?.[key] === value) &&
    matchesNode(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node)
  );
}

/** Any one term must match. An empty term matches no node. */
export function matchesNode(selector: NodeSelector | undefined, { metadata: { name, labels } }: Node): boolean {
  if (!selector) return true;
  return (selector.nodeSelectorTerms ?? []).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => meets(labels, requirement)) &&
      matchFields.every((requirement) => meets({ 'metadata.name': name }, requirement)),
  );
}

function meets(labels: Record<string, string> | undefined, { key, operator, values }: NodeRequirement): boolean {
  if (operator === 'Gt') return Number(labels?.[key]) > Number(values?.[0]);
  if (operator === 'Lt') return Number(labels?.[key]) < Number(values?.[0]);
  return matches({ matchExpressions: [{ key, operator, values }] }, labels);
}
