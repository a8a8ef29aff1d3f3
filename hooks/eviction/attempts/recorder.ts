// Finds the EvictionAutoScalers of some pods, and records an attempt on each pod.
import pLimit from 'p-limit';
import { type Scaler, SCALERS } from '../../../schemas/eviction.js';
import type { Budget, Pod } from '../../../schemas/kubernetes.js';
import { hasStatus, type Kube, unlessMissing } from '../../kube/client.js';
import { Recent } from '../../kube/recent.js';
import { BUDGETS, HPAS } from '../../kube/resources.js';
import type { ClusterCall } from '../../server/feature.js';
import { attemptOn, budgetsOf, caresAboutAutoscalers, type Hpa, isQuickRetry, patchesFor } from './records.js';

/** A drain sends its evictions together, and they share one list. */
const LIST_MAX_AGE_MS = 1000;
/** A list that already explains the pods is good for longer. With hundreds of budgets, listing is most of the work. */
const USEFUL_LIST_MAX_AGE_MS = 10_000;

export class Recorder {
  private readonly budgets: Recent<Budget[]>;
  private readonly hpas: Recent<Hpa[]>;

  constructor(clock: () => number) {
    this.budgets = new Recent(clock);
    this.hpas = new Recent(clock);
  }

  /** Gives the scalers that cover the pods. */
  async record(namespace: string, pods: Pod[], call: ClusterCall): Promise<Scaler[]> {
    const budgets = await this.listBudgets(call.kube, namespace, pods);
    const byBudget = new Map<string, Pod[]>();
    for (const pod of pods) {
      for (const { metadata } of budgetsOf(pod, budgets))
        byBudget.set(metadata.name, [...(byBudget.get(metadata.name) ?? []), pod]);
    }
    const scalers = await pLimit(16).map(byBudget, async ([name, selected]) => {
      const scaler = await call.kube.get<Scaler>({ ...SCALERS, namespace, name });
      if (!scaler || scaler.spec?.suspend || scaler.metadata.deletionTimestamp) return [];
      await this.write(scaler, selected, budgets, call);
      return [scaler];
    });
    return scalers.flat();
  }

  private async listBudgets(kube: Kube, namespace: string, pods: Pod[]): Promise<Budget[]> {
    const list = (maxAgeMs: number) =>
      this.budgets.get(namespace, maxAgeMs, () => kube.list({ ...BUDGETS, namespace }));
    const known = await list(USEFUL_LIST_MAX_AGE_MS);
    return pods.every((pod) => budgetsOf(pod, known).length === 1) ? known : list(LIST_MAX_AGE_MS);
  }

  private async write(scaler: Scaler, pods: Pod[], budgets: Budget[], { kube, log, now }: ClusterCall): Promise<void> {
    const { namespace, name } = scaler.metadata;
    const due = pods.filter((pod) => !isQuickRetry(pod, scaler, budgets, now));
    if (due.length === 0) return;

    const hpas = caresAboutAutoscalers(scaler)
      ? await this.hpas.get(namespace, LIST_MAX_AGE_MS, () => kube.list({ ...HPAS, namespace }))
      : [];
    const attempts = new Map(due.map((pod) => [pod.metadata.uid ?? '', attemptOn(pod, scaler, budgets, hpas, now)]));
    let conflict;
    for (const patch of patchesFor(scaler, attempts, now)) {
      try {
        await unlessMissing(kube.patch({ ...SCALERS, namespace, name }, patch));
        return log.info({ namespace, scaler: name, pods: due.map((pod) => pod.metadata.name) }, 'attempt recorded');
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        conflict = error;
      }
    }
    throw conflict;
  }
}
