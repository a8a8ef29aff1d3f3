// JSON.parse cannot be interrupted, and 30 MiB of unusual keys keep it busy for seconds and take 15 times their size. So
// a large body is parsed in pieces. Other requests run between the pieces, and the caller can stop after any of them.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { GCProfiler, getHeapStatistics } from 'node:v8';
import { BadInput } from '../../schemas/validate.js';
import { asUtf8 } from '../kube/text.js';
import { notJson, type Outline, outline, type Piece } from './json-outline.js';
import { Refusal } from './refusal.js';

export const PIECE_BYTES = 2 ** 18;
/** A piece is this long only if one string is. A whole Kubernetes object is shorter, even with every character escaped. */
const MAX_PIECE_MIB = 12;

/** For a text this short, measuring would cost more than parsing. It counts as the densest JSON would. */
const UNMEASURED_BYTES = 2 ** 14;
const WORST_GROWTH = 40;

/** Is told how many bytes of the heap each piece took. It may throw, to stop the parsing. */
type OnGrowth = (bytes: number) => void;

export async function parseJson(body: Buffer, onGrowth: OnGrowth, pieceBytes = PIECE_BYTES): Promise<unknown> {
  const text = asUtf8(body);
  if (text.length <= pieceBytes) return parseWhole(text.toString(), onGrowth);

  async function build({ isArray, pieces }: Outline): Promise<object> {
    const built = isArray ? [] : {};
    for (const piece of pieces) {
      await nextTurn();
      const members = parsePiece(text, piece, isArray, onGrowth);
      const keys = Array.isArray(members) ? members.keys() : Object.keys(members);
      const [firstKey] = keys;
      // An empty piece next to another one means a stray comma.
      if (firstKey === undefined && pieces.length > 1) throw notJson(piece.from);
      if (piece.value) members[firstKey ?? ''] = await build(piece.value);
      append(built, members);
    }
    return built;
  }

  const values = (await build(await outline(text, pieceBytes))) as unknown[];
  if (values.length === 0) throw notJson(0);
  return values[0];
}

function parseWhole(text: string, onGrowth: OnGrowth): unknown {
  try {
    return parseAndMeasure(text, onGrowth);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // V8 may quote the body, and the message goes into the log.
    throw new BadInput(`the body is not JSON: ${error.message.replace(/(^|, )(\.\.\.)?".*/s, '')}`);
  }
}

function parsePiece(text: Buffer, { from, to, value }: Piece, isArray: boolean, onGrowth: OnGrowth) {
  if (to - from > MAX_PIECE_MIB * 2 ** 20) {
    throw new Refusal(413, `a value in the body is longer than ${MAX_PIECE_MIB} MiB`);
  }
  // A large value is parsed apart, and `null` keeps its place.
  const members = text.toString('utf8', from, to) + (value ? 'null' : '');
  // Joined into one flat string now, so that the measurement leaves the text out.
  const json = (isArray ? ['[', members, ']'] : ['{', members, '}']).join('');
  try {
    return parseAndMeasure(json, onGrowth) as Record<string, unknown>;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw notJson(from + Number(/at position (\d+)/.exec(error.message)?.[1] ?? 0));
  }
}

function append(built: object, members: Record<string, unknown>): void {
  if (Array.isArray(built) && Array.isArray(members)) {
    for (const member of members) built.push(member);
    return;
  }
  for (const key of Object.keys(members)) {
    // An assignment would treat the key `__proto__` as a setter.
    Object.defineProperty(built, key, { value: members[key], enumerable: true, writable: true, configurable: true });
  }
}

/** The size of parsed JSON depends on V8's choices, so it is measured. */
function parseAndMeasure(json: string, onGrowth: OnGrowth): unknown {
  if (json.length <= UNMEASURED_BYTES) {
    onGrowth(json.length * WORST_GROWTH);
    return JSON.parse(json);
  }
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  try {
    return JSON.parse(json);
  } finally {
    let growth = getHeapStatistics().used_heap_size - before;
    // Garbage that was collected in the meantime would hide the growth.
    for (const { beforeGC, afterGC } of profiler.stop().statistics) {
      growth += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
    }
    onGrowth(Math.max(0, growth));
  }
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
