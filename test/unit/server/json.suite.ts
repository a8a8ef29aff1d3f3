import { isDeepStrictEqual } from 'node:util';
import { getHeapStatistics } from 'node:v8';
import t from 'tap';
import { isLongerThan, MIB, parseJson, SMALL_BYTES } from '../../../hooks/server/json.js';
import { bigSyncRequest } from '../../support/observations.js';

const parse = (text, heapLimit) => parseJson(Buffer.from(text), heapLimit);
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const times = (count, item) => Array.from({ length: count }, (_, index) => item(index)).join();
/** Makes a body large, so that it is counted. */
const PADDING = ' '.repeat(SMALL_BYTES);

t.test('a fault in a large body is named, and not quoted', async (t) => {
  for (const text of ['{"a" hunter2}', '[1]]hunter2', '"hunter2', '::hunter2', '["hunter2\\']) {
    t.throws(() => parse(PADDING + text), { message: /^the body is not JSON(?!.*hunter2)/ }, text);
  }
});

t.test('a byte order mark and UTF-16 are read, in a body of any size', async (t) => {
  // The first character holds the byte of a quote, and the second that of a backslash.
  const value = { '•': ['屜', { a: [1, 2] }] };
  for (const encoding of ['utf8', 'utf16le']) {
    const bytes = (padding) => Buffer.from(`\uFEFF${JSON.stringify(value)}${padding}`, encoding);
    t.same([parse(bytes('')), parse(bytes(PADDING))], [value, value]);
  }
  t.throws(() => parse(Buffer.from([0xff, 0xfe, 0x00, 0xd8])), { message: 'not JSON' });
});

t.test('a body over a limit is refused before it is parsed, and one at the limit is not', async (t) => {
  const parses = t.capture(JSON, 'parse');
  for (const [body, limit, message] of [
    [(count) => `[${'0,'.repeat(count - 1)}0]`, 4e6, 'more than 4000000 JSON values'],
    [(count) => `{${'"":0,'.repeat(count - 1)}"":0}`, 250_000, 'more than 250000 keys'],
    [(count) => PADDING + nested(count), 10_100, 'nested too deeply'],
    [(count) => `"${'x'.repeat(count)}"`, 12 * MIB, 'longer than 12 MiB'],
  ]) {
    t.throws(() => parse(body(limit + 1)), { message });
    parse(body(limit));
    t.equal(parses().length, 1);
  }
});

t.test('a body that would swell in memory is refused before it is parsed', async (t) => {
  const parses = t.capture(JSON, 'parse');
  // Each takes over 16 MiB, which is what the smallest heap allows.
  for (const [title, items] of Object.entries({
    'empty objects': '{},'.repeat(300_000) + 0,
    'keys that never repeat': times(100_000, (index) => `{"k${index}":0}`),
    'numbers as keys': '{"30":0},'.repeat(60_000) + 0,
    'long tables': `{${times(700, (index) => `"k${index}":0`)}},`.repeat(400) + 0,
  })) {
    t.throws(() => parse(`[${items}]`, 0), { statusCode: 413, message: 'more than 16 MiB of memory' }, title);
  }
  t.throws(() => parse(`[${'{},'.repeat(3.9e6)}0]`), { statusCode: 413, message: '224 MiB' });
  t.same(parses(), []);
});

t.test('a request for 5,000 pods of 10 KiB each is within the limits', async (t) => {
  // These pods are half that size.
  const pods = JSON.stringify(bigSyncRequest(100));
  const body = `[${times(100, () => pods)}]`;
  t.ok(body.length > 5000 * 10_000);
  t.capture(JSON, 'parse');
  t.doesNotThrow(() => parse(body));
});

t.test('a large body is refused as busy while the heap is in use, and not while it is garbage', async (t) => {
  const body = `${PADDING}1`;
  const held = [Array(2e7).fill(0)];
  const limit = (getHeapStatistics().used_heap_size - 20 * MIB) / 0.8;
  t.throws(() => parse(body, 100 * MIB), { statusCode: 429 });
  t.equal(parse('1', 100 * MIB), 1, 'a small one always passes');
  held.pop();
  t.equal(parse(body, limit), 1);
});

t.test(
  'what a tenant can put into one pod passes: brackets in a string, and the nesting that Kubernetes takes',
  async (t) => {
    const annotations = Array(18).fill('{[,:"\\'.repeat(43_000));
    t.ok(isDeepStrictEqual(parse(JSON.stringify(annotations)), annotations));
    t.doesNotThrow(() => parse(`${PADDING}[[[[${nested(10_000)}]]]]`));
  },
);

t.test('the length of a value is judged without writing it out', async (t) => {
  const part = { text: 'x'.repeat(1000) };
  t.same([isLongerThan([part, part], 2100), isLongerThan([part, part, part], 2100)], [false, true]);
  t.ok(isLongerThan({ ['k'.repeat(3000)]: 1 }, 2100));
});
