// Kubernetes quantities, exactly. A quantity is a whole number of billionths, the finest unit that Kubernetes keeps.
import { BadInput, quote } from '../../schemas/validate.js';

/** One byte, or one CPU. */
export const UNIT = 10n ** 9n;

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const SHAPE = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,3})|([numkMGTPE]?))$/;
const MAX_BINARY = (2n ** 63n - 1n) * UNIT;

export function parseQuantity(written: string | number): bigint {
  const text = String(written).trim();
  const [, sign, whole = '', fraction = '', binary, exponent, decimal = ''] =
    (text.length < 200 && SHAPE.exec(text)) || [];
  if (!whole && !fraction) throw new BadInput(`${quote(text)} is not a quantity such as 500m, 2G or 1.5Gi`);

  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY.indexOf(binary ?? ''));
  const tens = (exponent ? Number(exponent) + 9 : DECIMAL.indexOf(decimal) * 3) - fraction.length;
  const exact = tens >= 0 ? digits * 10n ** BigInt(tens) : divideUp(digits, 10n ** BigInt(-tens));
  const size = binary && exact > MAX_BINARY ? MAX_BINARY : exact;
  return sign === '-' ? -size : size;
}

/** Writes the largest suffix that loses nothing. `binary` falls back to decimal for a fraction of a unit. */
export function formatQuantity(quantity: bigint, style: 'binary' | 'decimal'): string {
  if (quantity === 0n) return '0';
  const isBinary = style === 'binary' && quantity % (1024n * UNIT) === 0n;
  const [suffixes, base] = isBinary ? [BINARY, 1024n] : [DECIMAL, 1000n];
  let digits = isBinary ? quantity / UNIT : quantity;
  let step = 0;
  for (; step < suffixes.length - 1 && digits % base === 0n; step++) digits /= base;
  return `${digits}${suffixes[step]}`;
}

/** For a dividend of zero or more. */
export const divideUp = (dividend: bigint, divisor: bigint) => (dividend + divisor - 1n) / divisor;
