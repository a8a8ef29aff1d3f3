// Whether the ResourceQuotas of a namespace admit extra pods.
import type { Pod } from '../../../../schemas/kubernetes.js';
import type { Quota } from '../../../../schemas/limits.js';
import { quotaCovers } from '../../../kube/quota.js';
import { addTo, type Amounts, amountsOf, sizeOf } from './amounts.js';
import type { Shortage } from './room.js';

/** A workload asks for `count` copies of `pod` at one time. */
export interface Demand {
  pod: Pod;
  count: number;
}

/** One copy is enough for a workload, but the others may be served first. `all` includes `own`. */
export function quotaShortage(quotas: Quota[], own: Demand, all: Demand[], leaving: number): Shortage | undefined {
  const usage = usageOf(own.pod);
  const found = quotas
    .filter((quota) => covers(quota, own.pod))
    .flatMap((quota) => {
      const { hard = {}, used = {} } = quota.status ?? {};
      const spare = addTo(amountsOf(hard), amountsOf(used), -1);
      const others = all
        .filter((one) => one !== own && one.count > 0 && covers(quota, one.pod))
        .reduce((sum, { pod, count }) => addTo(sum, usageOf(pod), count), new Map<string, number>());
      return Object.keys(hard).flatMap((name): Shortage[] => {
        const [need = 0, left = 0, rivals = 0] = [usage, spare, others].map((amounts) => amounts.get(name));
        if (need === 0 || need + rivals <= left) return [];
        const cause =
          need <= left ? 'too little for the extra pods of all its workloads' : 'too little for another pod';
        const message = `The ResourceQuota ${quota.metadata.name} leaves ${cause} (${name}: ${used[name] ?? 0} of ${hard[name]} used).`;
        // A quota that was lowered below its use refuses the replacements too.
        return [{ reason: 'QuotaExceeded', message, areAlike: true, homeless: left < 0 ? leaving : 0 }];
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
