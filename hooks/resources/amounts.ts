// Arithmetic on amounts of CPU and memory. An amount is a parsed quantity, and `undefined` is "not set".
import type { Quantities, Resources } from '../../schemas/resources-pod.js';
import { divideUp, formatQuantity, parseQuantity, UNIT } from '../kube/quantity.js';

export const RESOURCES = ['cpu', 'memory'] as const;
export type Resource = (typeof RESOURCES)[number];

export type Amount = bigint | undefined;

/** The request and the limit for one resource. */
export interface Size {
  request?: bigint;
  limit?: bigint;
}

/** We write whole millicores and whole bytes. */
export const STEP = { cpu: UNIT / 1000n, memory: UNIT };

/** The most that Kubernetes can count. */
export const largest = (resource: Resource) => (2n ** 63n - 1n) * STEP[resource];

export const roundDown = (amount: bigint, resource: Resource) => amount - (amount % STEP[resource]);
export const roundUp = (amount: bigint, resource: Resource) => divideUp(amount, STEP[resource]) * STEP[resource];

export const least = <T extends Amount>(first: T, ...rest: Amount[]) =>
  rest.reduce<T | bigint>((a, b) => (b !== undefined && (a === undefined || b < a) ? b : a), first);

export const most = <T extends Amount>(first: T, ...rest: Amount[]) =>
  rest.reduce<T | bigint>((a, b) => (b !== undefined && (a === undefined || b > a) ? b : a), first);

export const clamp = (amount: bigint, low: Amount, high: Amount) => least(most(amount, low), high);

export const add = (a: Amount, b: Amount) => (a === undefined ? b : a + (b ?? 0n));

/** Far beyond what Kubernetes can count. Stopping there keeps the arithmetic quick, whatever a tenant writes. */
const BEYOND_COUNTING = 2n ** 72n * UNIT;

export function amountOf(quantities: Quantities | undefined, resource: string): Amount {
  const written = quantities?.[resource];
  return written === undefined ? undefined : clamp(parseQuantity(written), -BEYOND_COUNTING, BEYOND_COUNTING);
}

export const sizeOf = (resources: Resources | undefined, resource: Resource): Size => ({
  request: amountOf(resources?.requests, resource),
  limit: amountOf(resources?.limits, resource),
});

export function written(amount: bigint, resource: Resource): string {
  const [decimal, binary] = [formatQuantity(amount, 'decimal'), formatQuantity(amount, 'binary')];
  return resource === 'memory' && binary.length <= decimal.length ? binary : decimal;
}
