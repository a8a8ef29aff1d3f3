// Which budgets we may open.
import type { Scaler } from '../../../schemas/eviction.js';
import type { Budget, KubeObject } from '../../../schemas/kubernetes.js';
import { catchBadInput } from '../../../schemas/validate.js';
import { parseBoolean } from '../../kube/boolean.js';
import { forbidsEviction } from './budget.js';
import { ENABLE, GENERATED } from './marks.js';
import type { Defaults } from './options.js';

/** A bad annotation counts as no. The opt-in hook is the one to report it. */
export const isOptedIn = (budget: KubeObject, namespace: KubeObject | undefined, defaults: Defaults) =>
  catchBadInput(() => wantsScaler(budget, namespace, defaults)) === true;

/** A generated scaler does not open a budget that opted out, or that may mean "never evict" and did not opt in itself. */
export function mustStayClosed(scaler: Scaler, budget: Budget): boolean {
  if (!scaler.metadata.labels?.[GENERATED]) return false;
  const isEnabled = catchBadInput(() => enableOn(budget, 'budget'));
  return forbidsEviction(budget) ? isEnabled !== true : isEnabled === false && !budget.status?.disruptionsAllowed;
}

/** Undefined if it depends on a namespace that is not known. */
export function wantsScaler(
  budget: KubeObject,
  namespace: KubeObject | undefined,
  defaults: Defaults,
): boolean | undefined {
  const { enabledByDefault = false, actionedNamespaces = [] } = defaults;
  const onBudget = enableOn(budget, 'budget');
  if (onBudget !== undefined || !namespace) return onBudget;
  return enableOn(namespace, 'namespace') ?? (enabledByDefault || actionedNamespaces.includes(namespace.metadata.name));
}

const enableOn = ({ metadata }: KubeObject, kind: string) =>
  parseBoolean(metadata.annotations?.[ENABLE], `the annotation ${ENABLE} on ${kind} ${metadata.name}`);
