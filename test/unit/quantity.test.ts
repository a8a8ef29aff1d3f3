import fc from 'fast-check';
import t from 'tap';
import { divideUp, formatQuantity, parseQuantity, UNIT } from '../../hooks/kube/quantity.js';
import { BadInput } from '../../schemas/validate.js';
import { spellings } from './resources/arbitraries.js';

const RUNS = { seed: 1, numRuns: 3000 };

t.test('reads every kind of spelling exactly', async (t) => {
  for (const [written, billionths] of [
    ['0', 0n],
    ['-0', 0n],
    ['5n', 5n],
    ['7u', 7000n],
    ['250m', 250_000_000n],
    ['+.5', 500_000_000n],
    ['-1.', -UNIT],
    ['007k', 7000n * UNIT],
    ['1.G', 10n ** 9n * UNIT],
    ['1E', 10n ** 18n * UNIT],
    ['1E3', 1000n * UNIT],
    ['12e-3', 12_000_000n],
    ['1e+0003', 1000n * UNIT],
    ['1.5Gi', 1_610_612_736n * UNIT],
    ['0.1Ki', 102_400_000_000n],
    ['9007199254740993', 9_007_199_254_740_993n * UNIT],
    [' 2Mi\n', 2_097_152n * UNIT],
    [3, 3n * UNIT],
    [0.25, 250_000_000n],
    [1e21, 10n ** 21n * UNIT],
  ]) {
    t.equal(parseQuantity(written), billionths, JSON.stringify(written));
  }
});

t.test('rounds away from zero to a billionth, as Kubernetes does', async (t) => {
  t.equal(parseQuantity('1.1n'), 2n);
  t.equal(parseQuantity('-1.1n'), -2n);
  t.equal(parseQuantity('1e-99999999999'), 1n);
  t.equal(parseQuantity('0e-99999999999'), 0n);
});

t.test('caps a binary quantity at 2^63 - 1, and no other', async (t) => {
  t.equal(parseQuantity('8Ei'), (2n ** 63n - 1n) * UNIT);
  t.equal(parseQuantity('-9Ei'), -(2n ** 63n - 1n) * UNIT);
  t.equal(parseQuantity('10E'), 10n ** 19n * UNIT);
});

t.test('refuses what is no quantity, and shows it', async (t) => {
  const slips = ['', 'Gi', '.', '+', '1 Gi', '1gi', '1GB', '1K', '1ki', '1,5Gi', '1.2.3', '1e', '1e1.5', '1e3Mi'];
  for (const written of [...slips, '--1', '0x10', '1_000', '１', NaN, Infinity]) {
    const message = `${JSON.stringify(String(written))} is not a quantity such as 500m, 2G or 1.5Gi`;
    t.throws(() => parseQuantity(written), new BadInput(message));
  }
});

t.test('refuses a number too large to work with', async (t) => {
  t.throws(() => parseQuantity('1e99999999999'), /is too large for a quantity/);
  t.throws(() => parseQuantity('9'.repeat(1_000_000)), /^"9{120}…" is not a quantity/);
});

t.test('writes the largest suffix that loses nothing', async (t) => {
  for (const [written, decimal, binary] of [
    ['0', '0', '0'],
    ['0.25', '250m', '250m'],
    ['1000', '1k', '1k'],
    ['1.5Gi', '1610612736', '1536Mi'],
    ['-2Ki', '-2048', '-2Ki'],
    ['262144k', '262144k', '250Mi'],
    ['1000E', '1000E', '1000E'],
  ]) {
    t.same(
      [formatQuantity(parseQuantity(written), 'decimal'), formatQuantity(parseQuantity(written), 'binary')],
      [decimal, binary],
    );
  }
});

t.test('divideUp rounds only a remainder up', async (t) => {
  t.same(
    [0n, 1n, 3n, 4n].map((dividend) => divideUp(dividend, 3n)),
    [0n, 1n, 1n, 2n],
  );
});

t.test('reads back what it wrote', async (t) => {
  const multiples = fc.tuple(fc.bigInt(-9999n, 9999n), fc.bigInt(0n, 70n)).map(([n, shift]) => (n << shift) * UNIT);
  const quantities = fc.oneof(fc.bigInt(-(10n ** 30n), 10n ** 30n), multiples, spellings.map(parseQuantity));
  const survives = (quantity, style) => parseQuantity(formatQuantity(quantity, style)) === quantity;
  t.doesNotThrow(() => fc.assert(fc.property(quantities, fc.constantFrom('binary', 'decimal'), survives), RUNS));
});

t.test('any text gives a value of bounded size, or a short BadInput', async (t) => {
  const nearMisses = fc.string({ unit: fc.constantFrom(...'0199.+-eEiKMGmn '.split('')) });
  const hugeExponents = fc.bigInt().map((exponent) => `1e${exponent}`);
  function isHandled(text) {
    try {
      return String(parseQuantity(text)).length < 2100;
    } catch (error) {
      return error instanceof BadInput && error.message.length < 1000;
    }
  }
  const texts = fc.oneof(fc.string({ unit: 'binary' }), nearMisses, hugeExponents);
  t.doesNotThrow(() => fc.assert(fc.property(texts, isHandled), RUNS));
});
