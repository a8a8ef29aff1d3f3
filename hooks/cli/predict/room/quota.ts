// Whether the ResourceQuotas of a namespace admit extra pods.
import type { Pod } from '../../../../schemas/kubernetes.js';
import type { Quota } from '../../../../schemas/limits.js';
import { quotaCovers } from '../../../kube/quota.js';
import { someOf } from '../../terminal.js';
import { addTo, type Amounts, amountsOf, sizeOf } from './amounts.js';
import type { Shortage } from './room.js';

/** Another workload may take quota for `count` more copies of `pod`, and keep it. */
export interface Rival {
  workload: string;
  pod: Pod;
  count: number;
}

/** One more copy of `pod` is enough for a workload, but its rivals may be served first. */
export function quotaShortage(quotas: Quota[], pod: Pod, leaving: number, all: Rival[] = []): Shortage | undefined {
  const usage = usageOf(pod);
  const found = quotas
    .filter((quota) => covers(quota, pod))
    .flatMap((quota) => {
      const { hard = {}, used = {} } = quota.status ?? {};
      const spare = addTo(amountsOf(hard), amountsOf(used), -1);
      const rivals = all.filter((rival) => rival.count > 0 && covers(quota, rival.pod));
      const rivalry = rivals.reduce((sum, one) => addTo(sum, usageOf(one.pod), one.count), new Map<string, number>());
      return Object.keys(hard).flatMap((name): Shortage[] => {
        const [need = 0, left = 0, taken = 0] = [usage, spare, rivalry].map((amounts) => amounts.get(name));
        if (need === 0 || need + taken <= left) return [];
        const names = someOf(rivals.map(({ workload }) => workload));
        const cause = taken > 0 ? `its new pods beside those of ${names}` : 'another pod';
        const message = `The ResourceQuota ${quota.metadata.name} leaves too little for ${cause} (${name}: ${used[name] ?? 0} of ${hard[name]} used).`;
        // Rivals can take even what an evicted pod gives back. So can a quota that was lowered below its use.
        return [{ reason: 'QuotaExceeded', message, areAlike: true, homeless: taken > left ? leaving : 0 }];
      });
    });
  return found.find(({ homeless }) => homeless > 0) ?? found[0];
}

/** By each name that a quota may use for it. */
function usageOf(pod: Pod): Amounts {
  const requests = sizeOf(pod, 'requests');
  const prefixed = (prefix: string, amounts: Amounts) =>
    [...amounts].map(([name, amount]) => [prefix + name, amount] as const);
  return new Map([
    ...amountsOf({ pods: 1, 'count/pods': 1 }),
    ...requests,
    ...prefixed('requests.', requests),
    ...prefixed('limits.', sizeOf(pod, 'limits')),
  ]);
}

function covers(quota: Quota, pod: Pod): boolean {
  const { cpu, memory } = Object.fromEntries(sizeOf(pod, 'requests'));
  return quotaCovers(quota, pod.spec ?? {}, { isBestEffort: !cpu && !memory });
}
