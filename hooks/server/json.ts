// JSON.parse cannot be interrupted, and an odd body can take seconds and 20 times its size. So a large one is counted first.
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { BadInput } from '../../schemas/validate.js';
import { asUtf8 } from '../kube/text.js';
import { busy, Refusal } from './refusal.js';

export const MIB = 2 ** 20;
/** A body or an answer up to this size is cheap, whatever it holds. */
export const SMALL_BYTES = 2 ** 17;

/** A request for 5,000 pods of 10 KiB each has about 2 million. */
const MAX_VALUES = 4_000_000;
/** More labels than fit on one Kubernetes object. */
const MAX_KEYS = 250_000;
/** The API server takes objects of 10,000 levels. With a lower limit, one tenant's pod could fail a shared request. */
const MAX_DEPTH = 10_100;
/** A whole Kubernetes object is shorter, even with every character escaped. */
const MAX_STRING_MIB = 12;

/**
 * Bytes of heap, beside the text itself. V8 shares a layout between objects with the same keys. A key that is new after
 * those before it, or that is a number, is slow and needs a layout of its own. Past 127 keys, an object is a table.
 */
const COST = { value: 12, container: 48, unusualKey: 400, tableKey: 80 };

const [QUOTE, COMMA, ZERO, NINE, COLON, BACKSLASH] = [0x22, 0x2c, 0x30, 0x39, 0x3a, 0x5c];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** In a container, Node sets the heap's limit to about half of the memory limit. */
export function parseJson(body: Buffer, heapLimit?: number): unknown {
  const text = asUtf8(body);
  if (text.length > SMALL_BYTES) {
    heapLimit ??= getHeapStatistics().heap_size_limit;
    // The code, the decisions and the answers need 172 MiB.
    const cost = count(text, Math.min(Math.max(Math.round(heapLimit / MIB) - 172, 16), 224));
    if (!isHeapUnder(0.8 * heapLimit - cost - text.length)) throw busy();
  }
  try {
    return JSON.parse(text.toString());
  } catch (error) {
    // V8 may quote the body, and the message goes into the log.
    throw new BadInput(`the body is not JSON: ${(error as Error).message.replace(/(^|, )(\.\.\.)?".*/s, '')}`);
  }
}

/** Checks the limits, and gives about the bytes that the parsed value will take. The syntax is left to JSON.parse. */
function count(text: Buffer, maxMiB: number): number {
  // For each open level: how many keys it has so far, and a hash of them.
  const [keys, layouts] = [new Int32Array(MAX_DEPTH + 1), new Int32Array(MAX_DEPTH + 1)];
  const seen = new Set<number>();
  let [values, depth, cost, stringAt] = [0, 0, text.length, 0];
  for (let at = 0; at < text.length; at++) {
    const byte = text[at];
    if (byte === QUOTE) {
      for (stringAt = ++at; at < text.length && text[at] !== QUOTE;) at += text[at] === BACKSLASH ? 2 : 1;
      if (at - stringAt > MAX_STRING_MIB * MIB) throw tooMuch(`a string longer than ${MAX_STRING_MIB} MiB`);
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      if (++depth > MAX_DEPTH) throw new BadInput(`the body is nested too deeply: over ${MAX_DEPTH} levels`);
      keys[depth] = layouts[depth] = 0;
      cost += COST.container;
    } else if (byte === COLON) {
      const place = (keys[depth] = (keys[depth] ?? 0) + 1);
      if (place > MAX_KEYS) throw tooMuch(`an object with more than ${MAX_KEYS} keys`);
      const first = text[stringAt] ?? 0;
      let layout = layouts[depth] ?? 0;
      while (stringAt < at) layout = Math.imul(layout ^ (text[stringAt++] ?? 0), 16_777_619);
      layouts[depth] = layout;
      if (place > 127) cost += COST.tableKey;
      else if (seen.size < seen.add(layout).size || (first >= ZERO && first <= NINE)) cost += COST.unusualKey;
      if (cost > maxMiB * MIB) break;
    } else if (byte === COMMA || byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      if (byte !== COMMA && --depth < 0) break;
      // Each of these ends a value, unless it ends an empty container.
      if (text[at - 1] !== OPEN_ARRAY && text[at - 1] !== OPEN_OBJECT) values++;
      if (values > MAX_VALUES) throw tooMuch(`more than ${MAX_VALUES} JSON values`);
    }
  }
  cost += values * COST.value;
  if (cost > maxMiB * MIB) throw tooMuch(`JSON values that need more than ${maxMiB} MiB of memory`);
  return cost;
}

const tooMuch = (what: string) => new Refusal(413, `the body holds ${what}`);

/** Earlier bodies may be still in use, or only garbage. */
function isHeapUnder(bytes: number): boolean {
  if (getHeapStatistics().used_heap_size < bytes) return true;
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
  return getHeapStatistics().used_heap_size < bytes;
}

/** Whether `value` takes more than about `limit` bytes as JSON. It stops counting there. */
export function isLongerThan(value: unknown, limit: number): boolean {
  const pending = [value];
  let length = 0;
  while (pending.length > 0 && length <= limit) {
    const next = pending.pop();
    length += typeof next === 'string' ? next.length + 3 : 4;
    if (Array.isArray(next)) for (const item of next) pending.push(item);
    else if (typeof next === 'object' && next) for (const entry of Object.entries(next)) pending.push(...entry);
  }
  return length > limit;
}
