// Whether a pod's growth would get it refused by a ResourceQuota.
import type { DraftPod } from '../../../schemas/kubernetes.js';
import type { Quota, QuotaScope } from '../../../schemas/limits.js';
import { type Amount, amountOf, type Resource, type Size } from './amounts.js';

export function exceededQuota(quotas: Quota[], pod: DraftPod, resource: Resource, before: Size, after: Size) {
  const overhead = amountOf(pod.spec.overhead, resource) ?? 0n;

  function exceeds({ status }: Quota, key: string, old: Amount = 0n, grown: Amount = 0n) {
    const hard = amountOf(status?.hard, key);
    return hard !== undefined && grown > old && (amountOf(status?.used, key) ?? 0n) + grown + overhead > hard;
  }

  return quotas
    .filter((quota) => scopesOf(quota).every((scope) => isInScope(pod, scope)))
    .find(
      (quota) =>
        exceeds(quota, resource, before.request, after.request) ||
        exceeds(quota, `requests.${resource}`, before.request, after.request) ||
        exceeds(quota, `limits.${resource}`, before.limit, after.limit),
    );
}

const scopesOf = ({ spec }: Quota): QuotaScope[] => [
  ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' as const })),
  ...(spec?.scopeSelector?.matchExpressions ?? []),
];

/** A sized pod is always NotBestEffort. We assume that any other scope matches: at worst, the pod stays unchanged. */
function isInScope({ spec }: DraftPod, { scopeName, operator, values = [] }: QuotaScope): boolean {
  if (scopeName === 'Terminating') return spec.activeDeadlineSeconds !== undefined;
  if (scopeName === 'NotTerminating') return spec.activeDeadlineSeconds === undefined;
  if (scopeName !== 'PriorityClass') return true;
  const isListed = values.includes(spec.priorityClassName ?? '');
  const hasClass = Boolean(spec.priorityClassName);
  return { In: isListed, NotIn: !isListed, Exists: hasClass, DoesNotExist: !hasClass }[operator];
}
