// What an EvictionAutoScaler's spec means, defaults included.
import { DEFAULT_COOLDOWN_SECONDS, type Scaler } from '../../schemas/eviction.js';
import { DEPLOYMENTS, STATEFUL_SETS } from '../kube/resources.js';

const KINDS = [
  { kind: 'Deployment', group: 'Deployment.apps/v1', resource: DEPLOYMENTS },
  { kind: 'StatefulSet', group: 'StatefulSet.apps/v1', resource: STATEFUL_SETS },
] as const;

/** The named target, if its kind is one that we can scale. */
export function targetOf({ spec }: Scaler) {
  const known = KINDS.find(({ kind }) => kind.toLowerCase() === spec?.targetKind?.trim().toLowerCase());
  const name = spec?.targetName?.trim();
  return known && name ? { ...known, name } : undefined;
}

export const cooldownMs = ({ spec }: Scaler) => (spec?.cooldownSeconds ?? DEFAULT_COOLDOWN_SECONDS) * 1000;

export const timeOf = (eviction: { evictionTime?: string } | undefined) =>
  eviction?.evictionTime ? Date.parse(eviction.evictionTime) : -Infinity;

/** The recorded attempts, newest first. */
export const attemptsOf = ({ spec }: Scaler) =>
  Object.entries(spec?.evictions ?? {})
    .map(([uid, attempt]) => ({ uid, ...attempt }))
    .sort((a, b) => timeOf(b) - timeOf(a) || a.uid.localeCompare(b.uid));

/** When the cooldown of the latest attempt ends. */
export function cooldownEnd(scaler: Scaler): number {
  const attempts = [scaler.spec?.lastEviction, ...Object.values(scaler.spec?.evictions ?? {})];
  return attempts.reduce((latest, attempt) => Math.max(latest, timeOf(attempt)), -Infinity) + cooldownMs(scaler);
}

type Eviction = { podName?: string; evictionTime?: string } | undefined;
const isSame = (a: Eviction, b: Eviction) =>
  a?.podName === b?.podName && (a?.evictionTime === b?.evictionTime || timeOf(a) === timeOf(b));

export const isHandled = ({ spec, status }: Scaler) => isSame(spec?.lastEviction, status?.lastEviction);

/** We write `lastEviction` together with a record, so one that has no record is someone's own patch. */
export const isHandWritten = ({ spec }: Scaler) =>
  !!spec?.lastEviction?.evictionTime &&
  !Object.values(spec.evictions ?? {}).some((attempt) => isSame(attempt, spec.lastEviction));
