import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { isLongerThan, parseJson } from '../../../hooks/server/json.js';
import { BadInput } from '../../../schemas/validate.js';

const parse = (text, pieceBytes, onGrowth = () => {}) => parseJson(Buffer.from(text), onGrowth, pieceBytes);
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

/** It gives the same value as JSON.parse, with the keys in the same order, or both refuse. */
async function agrees(text, pieceBytes) {
  const ours = await parse(text, pieceBytes).catch((error) => error);
  try {
    const theirs = JSON.parse(text);
    return isDeepStrictEqual(ours, theirs) && JSON.stringify(ours) === JSON.stringify(theirs);
  } catch {
    return ours instanceof BadInput;
  }
}

const pieceBytes = fc.integer({ min: 1, max: 20 });
// No key is a lone backslash: Node 24.16's own JSON.parse then misreads escaped keys of later objects.
const awkward = fc.constantFrom('__proto__', '', '0', '7', '"', 'x\\', '\\"', '{[,', ']}', 'é→😀');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(awkward, fc.integer(), fc.constantFrom(null, true)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(awkward, tie('value'), { maxKeys: 4 }),
  ),
}));
const json = fc.tuple(value, fc.constantFrom('', ' ')).map(([value, indent]) => JSON.stringify(value, null, indent));

t.test('parsing in pieces gives what JSON.parse gives, wherever the cuts fall', async (t) => {
  await t.resolves(fc.assert(fc.asyncProperty(json, pieceBytes, agrees), { seed: 1, numRuns: 500 }));
});

t.test('parsing in pieces refuses the same slips as JSON.parse', async (t) => {
  const slip = fc.tuple(json, fc.nat(), fc.nat(1), fc.constantFrom('', ...',:[]{}"\\1 '.split('')));
  const damaged = slip.map(([text, at, cut, added]) =>
    Array.from(text)
      .toSpliced(at % text.length, cut, added)
      .join(''),
  );
  await t.resolves(fc.assert(fc.asyncProperty(damaged, pieceBytes, agrees), { seed: 1, numRuns: 1000 }));

  const texts = `[1,2,] [,1,2] [1,,2] [[1,2],] [,[1,2]] [[1,2]_3] [1[1,2]] [[1,2][1,2]] [1,2],[1,2] [1,2]] [[1,2] [1,2}
    {[1,2]} {"a":1,} {"a":[1,2],"a":3} [____] _____ [1,2]_x 1,2`
    .split(/\s+/)
    .map((text) => text.replaceAll('_', ' '));
  const wrong = [];
  for (const text of texts) for (const size of [1, 2, 3, 4]) if (!(await agrees(text, size))) wrong.push([text, size]);
  t.same(wrong, []);
});

t.test('a fault in a large body is located, and not quoted', async (t) => {
  await t.rejects(parse('["abcdefgh", {"a" hunter2}]', 4), { message: /^the body is not JSON near byte 1\d$/ });
});

t.test('a byte order mark and UTF-16 are read, in a body of any size', async (t) => {
  // The first character holds the byte of a quote, and the second that of a backslash.
  const value = { '•': ['屜', { a: [1, 2] }] };
  for (const encoding of ['utf8', 'utf16le']) {
    const bytes = Buffer.from(`\uFEFF${JSON.stringify(value)}`, encoding);
    t.same([await parse(bytes), await parse(bytes, 4)], [value, value]);
  }
  await t.rejects(parse(Buffer.from([0xff, 0xfe, 0x00, 0xd8])), { message: 'not JSON' });
});

t.test('too many values, keys or levels are refused before any value is built', async (t) => {
  const built = () => t.fail('a piece was parsed');
  await t.rejects(parse(`[${'0,'.repeat(4e6)}0]`, undefined, built), {
    statusCode: 413,
    message: '4000000 JSON values',
  });
  await t.rejects(parse(`[${'[[0]],'.repeat(1.4e6)}0]`, undefined, built), { statusCode: 413, message: 'JSON values' });
  await t.rejects(parse(`{${'"":0,'.repeat(250_000)}"":0}`, undefined, built), { statusCode: 413, message: 'keys' });
  await t.rejects(parse(nested(2_900_000), undefined, built), { message: 'nested too deeply' });
  await t.rejects(parse('[[1,2][3,4]]', 2, built), { message: 'not JSON' });
});

t.test('one very long string is refused', async (t) => {
  await t.rejects(parse(`["${'x'.repeat(13 * 2 ** 20)}"]`), { statusCode: 413, message: 'longer than 12 MiB' });
});

t.test(
  'what a tenant can put into one pod passes: brackets in a string, and the nesting that Kubernetes takes',
  async (t) => {
    const annotations = Array(18).fill('{[,'.repeat(87_000));
    t.ok(isDeepStrictEqual(await parse(JSON.stringify(annotations)), annotations));
    await t.resolves(parse(`[[[[${nested(10_000)}]]]]`, 10_000));
  },
);

t.test(
  'other work runs between the pieces, and each reports its memory, even if garbage is collected meanwhile',
  async (t) => {
    let [turns, isDone] = [0, false];
    const tick = () => isDone || setImmediate(tick, turns++);
    tick();
    const growthByTurn = new Map();
    await parse(`[${'{},'.repeat(1e6)}{}]`, undefined, (bytes) => growthByTurn.set(turns, bytes));
    isDone = true;
    // The first piece is the place of the whole array, and the last is a remainder. The others hold 87,000 objects each.
    const growths = [...growthByTurn.values()].slice(1, -1);
    t.equal(growths.length, 11);
    t.ok(Math.min(...growths) > 0.8 * Math.max(...growths) && growths[0] > 87_000 * 24, growths.join());
  },
);

t.test('a short body counts too', async (t) => {
  let total = 0;
  await parse('[{},{}]', undefined, (bytes) => (total += bytes));
  t.ok(total > 100);
});

t.test('the length of a value is judged without writing it out', async (t) => {
  const part = { text: 'x'.repeat(1000) };
  t.same([isLongerThan([part, part], 2100), isLongerThan([part, part, part], 2100)], [false, true]);
  t.ok(isLongerThan({ ['k'.repeat(3000)]: 1 }, 2100));
});
