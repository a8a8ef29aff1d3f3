// Which autoscaler governs a workload, and what it asks for one container.
import type { Autoscaler, ListedAutoscaler } from '../../schemas/resources.js';
import { type Amount, amountOf, type Resource } from './amounts.js';

export interface Wish {
  target: bigint;
  minAllowed: Amount;
  maxAllowed: Amount;
  keepsLimit: boolean;
}

export const isOn = ({ spec }: ListedAutoscaler) => spec?.updatePolicy?.updateMode !== 'Off';

/** Timestamps have one fixed width, so they sort as text. The name breaks a tie. */
const seniority = ({ metadata }: ListedAutoscaler) => `${metadata.creationTimestamp} ${metadata.name}`;

export function oldestFor(workload: { kind: string; name: string }, autoscalers: ListedAutoscaler[]) {
  return autoscalers
    .filter(({ spec }) => spec?.targetRef?.kind === workload.kind && spec.targetRef.name === workload.name)
    .sort((a, b) => (seniority(a) < seniority(b) ? -1 : 1))[0];
}

export function wishFor({ spec, status }: Autoscaler, name: string, resource: Resource): Wish | undefined {
  const policies = spec.resourcePolicy?.containerPolicies ?? [];
  const policy =
    policies.find(({ containerName }) => containerName === name) ??
    policies.findLast(({ containerName }) => containerName === '*');
  if (policy?.mode === 'Off' || policy?.controlledResources?.includes(resource) === false) return undefined;

  const recommendations = status?.recommendation?.containerRecommendations;
  const target = amountOf(recommendations?.find(({ containerName }) => containerName === name)?.target, resource);
  const minAllowed = ifPositive(amountOf(policy?.minAllowed, resource));
  const maxAllowed = ifPositive(amountOf(policy?.maxAllowed, resource));
  // A request of 0 would leave a proportional limit undefined.
  if (target === undefined || !(ifPositive(target) ?? minAllowed)) return undefined;
  return { target, minAllowed, maxAllowed, keepsLimit: policy?.controlledValues === 'RequestsOnly' };
}

const ifPositive = (amount: Amount) => (amount !== undefined && amount > 0n ? amount : undefined);
