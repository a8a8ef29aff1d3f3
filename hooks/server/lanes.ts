// What requests may cost. Metacontroller, the API server and callers with no token each have a lane, with room of its own
// for the bytes that are on their way in and out. Parsed bodies share the heap, where callers with no token give way.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import pLimit from 'p-limit';
import { BadInput } from '../../schemas/validate.js';
import { isLongerThan, parseJson, PIECE_BYTES } from './json.js';
import { Pool } from './pool.js';
import { Refusal } from './refusal.js';

const MIB = 2 ** 20;

/** A sync request for 5,000 pods of 10 KiB each fits. */
const HOOK_BODY_MIB = 64;
/** An object and its old self, each at the API server's limit of 3 MiB, fit. */
const WEBHOOK_BODY_MIB = 8;
const ANSWER_MIB = 32;
const ANSWER_TIMEOUT_MS = 10_000;

/** The heap that the code, the decisions and the answers need. */
const RESERVED_HEAP_MIB = 172;
const MIN_PARSED_MIB = 16;
const MAX_PARSED_MIB = 224;

export type Lanes = ReturnType<typeof createLanes>;

/** In a container, Node sets the heap's limit to about half of the memory limit. */
export function createLanes(heapLimit = getHeapStatistics().heap_size_limit) {
  const parsedMiB = Math.min(Math.max(heapLimit / MIB - RESERVED_HEAP_MIB, MIN_PARSED_MIB), MAX_PARSED_MIB);
  const heap = { withToken: new Pool(parsedMiB * MIB), anonymous: new Pool(parsedMiB * MIB) };
  // The waits are well inside the time that Metacontroller and the API server give a call.
  const hook = { bodyMiB: HOOK_BODY_MIB, roomMiB: HOOK_BODY_MIB, waitMs: 5000 };
  return {
    hooks: new Lane({ ...hook, heap: heap.withToken }),
    webhooks: new Lane({ bodyMiB: WEBHOOK_BODY_MIB, roomMiB: 2 * WEBHOOK_BODY_MIB, waitMs: 500, heap: heap.withToken }),
    anonymous: new Lane({ ...hook, heap: heap.anonymous, givesWayTo: heap.withToken }),
  };
}

interface Limits {
  bodyMiB: number;
  roomMiB: number;
  /** How long a request may wait for room. */
  waitMs: number;
  heap: Pool;
  /** A heap whose use counts against this lane too. This lane's use does not count against it. */
  givesWayTo?: Pool;
}

export interface Body {
  value: unknown;
  /** Call it once, when nothing uses `value` any more. */
  release(this: void): void;
}

const busy = () => new Refusal(429, 'the service is busy with other requests: try again in a moment');

export class Lane {
  private readonly room: Pool;
  private readonly oneAtATime = pLimit(1);

  constructor(private readonly limits: Limits) {
    this.room = new Pool(limits.roomMiB * MIB);
  }

  /** The body stays in the sender's socket until there is room for it. */
  async read(request: IncomingMessage): Promise<Body> {
    const { bodyMiB, waitMs, givesWayTo } = this.limits;
    const declared = request.headers['content-length'];
    const size = declared === undefined ? bodyMiB * MIB : Number(declared);
    if (size > bodyMiB * MIB) throw tooLarge(bodyMiB);
    if (!(await this.room.take(size, waitMs))) throw busy();
    try {
      const bytes = await receive(request, Number(declared ?? 0), bodyMiB);
      if (bytes.length <= PIECE_BYTES && !givesWayTo) return await this.parse(bytes);
      // Large bodies that were parsed side by side could use up the heap together, and all fail. Small ones from callers
      // with no token queue too, so that other lanes run between any two of them.
      return await this.oneAtATime(() => nextTurn().then(() => this.parse(bytes)));
    } finally {
      this.room.giveBack(size);
    }
  }

  private async parse(bytes: Buffer): Promise<Body> {
    const { heap, givesWayTo } = this.limits;
    let share = 0;
    const release = () => heap.giveBack(share);
    function onGrowth(growth: number) {
      share += growth;
      heap.used += growth;
      if (share > heap.capacity) {
        throw new Refusal(
          413,
          `the body's JSON values need more than ${Math.round(heap.capacity / MIB)} MiB of memory`,
        );
      }
      if (!heap.allows(heap.used + (givesWayTo?.used ?? 0), share)) throw busy();
    }
    try {
      return { value: await parseJson(bytes, onGrowth), release };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** The answer as JSON. A small request can ask for a large one, and its sender may never read that. */
  serialize(answer: object, response: ServerResponse): string | Buffer {
    if (isLongerThan(answer, ANSWER_MIB * MIB)) throw new Refusal(422, `the answer would be over ${ANSWER_MIB} MiB`);
    const text = JSON.stringify(answer);
    if (text.length <= PIECE_BYTES || response.destroyed) return text;

    const size = Buffer.byteLength(text);
    if (!this.room.tryTake(size)) throw busy();
    const timer = setTimeout(() => response.destroy(), ANSWER_TIMEOUT_MS).unref();
    response.once('close', () => {
      clearTimeout(timer);
      this.room.giveBack(size);
    });
    return Buffer.from(text);
  }
}

const tooLarge = (limitMiB: number) => new Refusal(413, `the body is larger than ${limitMiB} MiB`);

/** Copies the chunks into one buffer as they come, so that the body is not in memory twice. */
async function receive(request: IncomingMessage, expected: number, limitMiB: number): Promise<Buffer> {
  let bytes = Buffer.allocUnsafe(expected);
  let length = 0;
  try {
    // The connection must outlive a refusal, or the sender would not hear of it.
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      const needed = length + chunk.length;
      if (needed > limitMiB * MIB) throw tooLarge(limitMiB);
      if (needed > bytes.length) bytes = Buffer.concat([bytes], Math.min(2 * needed, limitMiB * MIB));
      length += chunk.copy(bytes, length);
    }
  } catch (error) {
    throw error instanceof Refusal ? error : new BadInput('the connection closed before the end of the body');
  }
  return bytes.subarray(0, length);
}
