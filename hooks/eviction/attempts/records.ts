// What to write to an EvictionAutoScaler when its pods are asked to leave.
import { isDeepStrictEqual } from 'node:util';
import type { Attempt, Scaler } from '../../../schemas/eviction.js';
import type { Budget, Pod } from '../../../schemas/kubernetes.js';
import { claimNamesOf } from '../../kube/pods.js';
import { matches, requirementsOf } from '../../kube/selector.js';
import { timestamp } from '../../kube/time.js';
import { deploymentOf, replicaSetOf } from '../owners.js';
import { attemptsOf, cooldownMs, targetOf, timeOf } from '../spec.js';

export const MAX_RECORDS = 250;

export interface Hpa {
  metadata: { name: string };
  spec: { scaleTargetRef: { kind: string; name: string } };
}

/** A retry inside this time writes nothing. */
export const refreshMs = (scaler: Scaler) => Math.min(15_000, cooldownMs(scaler) / 3);

export const budgetsOf = (pod: Pod, budgets: Budget[]) =>
  budgets.filter((budget) => matches(budget.spec?.selector, pod.metadata.labels));

/** Only Auto mode asks whether an autoscaler drives the target. */
export const caresAboutAutoscalers = (scaler: Scaler) =>
  targetOf(scaler)?.kind === 'Deployment' && (scaler.spec?.surgeMode ?? 'Auto') === 'Auto';

export function attemptOn(pod: Pod, scaler: Scaler, budgets: Budget[], hpas: Hpa[], now: number): Attempt {
  const isOurs = (budget: Budget) => budget.metadata.name === scaler.metadata.name;
  const selecting = budgetsOf(pod, budgets);
  const target = targetOf(scaler);
  const drives = ({ spec: { scaleTargetRef } }: Hpa) =>
    scaleTargetRef.kind === target?.kind && scaleTargetRef.name === target.name;
  const before = scaler.spec?.evictions?.[pod.metadata.uid ?? ''];
  const isRetry = before && now < timeOf(before) + cooldownMs(scaler);
  const listed = (names: string[]) => (names.length > 0 ? names : undefined);
  return {
    podName: pod.metadata.name,
    evictionTime: timestamp(now),
    firstEvictionTime: isRetry ? (before.firstEvictionTime ?? before.evictionTime) : timestamp(now),
    selector: requirementsOf(selecting.find(isOurs)?.spec?.selector ?? {}),
    replicaSet: replicaSetOf(pod)?.name,
    deployment: deploymentOf(pod),
    claims: listed(claimNamesOf(pod.spec)),
    autoscaler: hpas.find(drives)?.metadata.name,
    otherBudgets: listed(selecting.filter((budget) => !isOurs(budget)).map((budget) => budget.metadata.name)),
  };
}

/** The record is recent, and the same budgets still select the pod. */
export function isQuickRetry(pod: Pod, scaler: Scaler, budgets: Budget[], now: number): boolean {
  const before = scaler.spec?.evictions?.[pod.metadata.uid ?? ''];
  if (!before || Math.abs(now - timeOf(before)) >= refreshMs(scaler)) return false;
  return isDeepStrictEqual(before.otherBudgets, attemptOn(pod, scaler, budgets, [], now).otherBudgets);
}

/**
 * Merge patches, to try in turn. A patch touches only its own pods' keys, so parallel ones lose nothing. Pruning could
 * remove a record that another request has just refreshed, so it applies only to the version of the object that was read.
 */
export function patchesFor(scaler: Scaler, attempts: Map<string, Attempt>, now: number): object[] {
  const others = attemptsOf(scaler).filter(({ uid }) => !attempts.has(uid));
  // A stand-in needs its ReplicaSet to stay in view, and only a record asks for that.
  const inUse = new Set(scaler.status?.standIns?.map(({ replicaSet }) => replicaSet));
  const expired = others.filter(
    (attempt) => !inUse.delete(attempt.replicaSet ?? '') && now >= timeOf(attempt) + cooldownMs(scaler),
  );
  const excess = others.slice(Math.max(0, MAX_RECORDS - attempts.size));

  const written = [...attempts].slice(0, MAX_RECORDS);
  const { podName, evictionTime } = written.at(-1)?.[1] ?? {};
  const spec = (pruned: { uid: string }[]) => ({
    lastEviction: { podName, evictionTime },
    evictions: Object.fromEntries([
      ...pruned.map(({ uid }) => [uid, null] as const),
      ...written.map(([uid, attempt]) => [uid, withNulls(attempt)] as const),
    ]),
  });
  const plain = { spec: spec(excess) };
  const { resourceVersion } = scaler.metadata;
  return expired.length > 0 ? [{ metadata: { resourceVersion }, spec: spec([...excess, ...expired]) }, plain] : [plain];
}

/** A merge patch clears a field only if it says null. */
const withNulls = (attempt: Attempt) =>
  Object.fromEntries(Object.entries(attempt).map(([field, value]) => [field, value ?? null]));
