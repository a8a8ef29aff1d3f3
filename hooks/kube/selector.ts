import type { LabelSelector, Requirement } from '../../schemas/kubernetes.js';

/** An empty selector matches everything, and an absent one nothing, as in policy/v1. */
export function matches(selector: LabelSelector | null | undefined, labels: Record<string, string> = {}): boolean {
  return !!selector && requirementsOf(selector).every((requirement) => meets(labels, requirement));
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]): Requirement => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
}

function meets(labels: Record<string, string>, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
  }
}
