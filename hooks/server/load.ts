// A webhook that is late fails open, and the hooks share its thread and its memory. So the hooks take turns.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { performance } from 'node:perf_hooks';
import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import underPressure from '@fastify/under-pressure';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import pLimit from 'p-limit';
import { isLongerThan, MIB, SMALL_BYTES } from './json.js';
import { busy, Refusal } from './refusal.js';

type HasToken = (request: IncomingMessage) => boolean;

const ANSWER_MIB = 32;
/** A thread that is busy for this long at a stretch is behind. */
const BEHIND_MS = 100;
const MAX_REST_MS = 1000;
/** Well inside the time that Metacontroller gives a call. */
const WAIT_MS = 5000;
/** A little more than a body has to arrive. */
const TRANSFER_MS = 12_000;

/** Refuses callers with no token while the thread is behind. Health checks and metrics are always answered. */
export function shedLoad(hooks: FastifyInstance, hasToken: HasToken): void {
  hooks.register(underPressure, {
    maxEventLoopDelay: BEHIND_MS,
    async pressureHandler(request) {
      if (request.method === 'POST' && !hasToken(request.raw)) throw busy();
    },
  });
}

/** Callers with no token have queues of their own, so that they cannot keep Metacontroller waiting. */
export function queueHooks(app: FastifyInstance, hasToken: HasToken): void {
  const queues = () => ({ small: queue(500), large: queue(100) });
  const [trusted, anonymous] = [queues(), queues()];
  const queuesOf = (request: FastifyRequest) => (hasToken(request.raw) ? trusted : anonymous);

  // A large body stays in the sender's socket until the one before it has been read.
  app.addHook('preParsing', async (request) => {
    if (isLarge(request)) await queuesOf(request).large(() => transfer(request.raw));
  });
  // Small ones are parsed one for each turn of the event loop, so that a webhook can go between any two.
  app.addHook('preValidation', async (request) => {
    if (request.method === 'POST' && !isLarge(request)) await queuesOf(request).small();
  });
  // A small request can ask for a large answer, and its sender may never read that.
  app.addHook('preSerialization', async (request, reply, answer) => {
    if (!isLongerThan(answer, SMALL_BYTES)) return;
    if (isLongerThan(answer, ANSWER_MIB * MIB)) throw new Refusal(422, `the answer would be over ${ANSWER_MIB} MiB`);
    await queuesOf(request).large(() => transfer(reply.raw));
  });
}

/** A webhook is never refused for load. Large bodies only wait, and are read two at a time. */
export function queueWebhooks(app: FastifyInstance): void {
  const large = pLimit(2);
  app.addHook('preParsing', (request, _reply, payload, done) => {
    if (isLarge(request)) void large(() => (done(null, payload), transfer(request.raw)));
    else done(null, payload);
  });
}

/** A body of unknown length counts as large. One that is over the limit does not, so that it is refused at once. */
function isLarge({ headers, routeOptions }: FastifyRequest): boolean {
  const length = Number(headers['content-length']);
  return 'transfer-encoding' in headers || (length > SMALL_BYTES && length <= routeOptions.bodyLimit);
}

const transfer = (stream: IncomingMessage | ServerResponse) =>
  finished(stream, { signal: AbortSignal.timeout(TRANSFER_MS) }).catch(() => stream.destroy());

/** Gives a function that waits for the caller's turn, which lasts as long as `turn` does, and a rest if it was long. */
function queue(maxWaiting: number) {
  const oneAtATime = pLimit(1);
  return (turn?: () => Promise<unknown>) =>
    new Promise<void>((resolve, reject) => {
      if (oneAtATime.pendingCount >= maxWaiting) throw busy();
      let isLate = false;
      const timer = setTimeout(() => {
        isLate = true;
        reject(busy());
      }, WAIT_MS);
      void oneAtATime(async () => {
        clearTimeout(timer);
        resolve();
        if (isLate) return;
        const before = performance.eventLoopUtilization();
        await turn?.();
        // By the next turn of the event loop, the body has been parsed.
        await nextTurn();
        // A webhook makes several calls to the API server, and must not wait for one more body after each of them.
        const { active } = performance.eventLoopUtilization(before);
        if (active > BEHIND_MS && oneAtATime.pendingCount > 0) await sleep(Math.min(active, MAX_REST_MS));
      });
    });
}
