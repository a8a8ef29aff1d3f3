// What the hook app and the admission app have in common: errors, logs and metrics.
import { hash, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, LogController } from 'fastify';
import { BadInput } from '../../schemas/validate.js';
import type { Kube } from '../kube/client.js';
import { MIB, parseJson } from './json.js';
import type { RouteMetrics } from './metrics.js';
import type { Settings } from './settings.js';

export interface Dependencies {
  settings: Settings;
  /** Absent when the service runs with no cluster. */
  kube?: Kube;
  clock: () => number;
  logStream?: { write(line: string): void };
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The route's name in logs and metrics. URLs appear in neither, because they can hold a token. */
    name?: string;
  }
}

export function createApp(
  { settings, logStream }: Dependencies,
  metrics: RouteMetrics,
  bodyMiB: number,
): FastifyInstance {
  const app = Fastify({
    logger: { level: settings.logLevel, stream: logStream, formatters: { level: (level) => ({ level }) } },
    logController: new LogController({ disableRequestLogging: true }),
    // A logger for each request would be wasted work: each line names its route, and a webhook adds the request's uid.
    childLoggerFactory: (logger) => logger,
    bodyLimit: bodyMiB * MIB,
    routerOptions: { maxParamLength: 128 },
    frameworkErrors: (_error, _request, reply) =>
      void (reply as FastifyReply).code(400).send({ error: 'the URL is malformed' }),
    // This server never listens. listen.ts makes the real ones, since one app answers on more than one port.
    serverFactory: (handler) => createServer(handler),
  });

  app.removeContentTypeParser(['text/plain', 'application/json']);
  // A body is parsed only when its turn has come.
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.addHook('preHandler', async (request) => {
    if (request.body) request.body = parseJson(request.body as Buffer);
  });

  // A not-found handler would read the body first.
  app.addHook('onRequest', (request, reply, done) => {
    if (request.is404) reply.code(404).send({ error: 'no such route' });
    else done();
  });

  app.setErrorHandler((error: FastifyError, request, reply) => {
    const route = request.routeOptions.config.name;
    const [status, message] = statusAndMessage(error, bodyMiB);
    if (route) metrics.errors.inc({ route });
    if (status >= 500) request.log.error({ route, err: error }, 'request failed');
    else request.log.warn({ route, status, error: message }, 'request refused');
    if (status === 429) reply.header('retry-after', '1');
    // Node drops the rest of a refused body as it arrives, so the sender gets to read the answer.
    request.raw.resume();
    reply.removeHeader('connection');
    return reply.code(status).send({ error: message });
  });

  app.addHook('onRoute', ({ config }) => {
    if (config?.name) metrics.errors.inc({ route: config.name }, 0);
  });

  app.addHook('onResponse', (request, reply, done) => {
    const route = request.routeOptions.config.name;
    if (route) metrics.duration.observe({ route }, reply.elapsedTime / 1000);
    request.log.debug({ route, status: reply.statusCode, ms: reply.elapsedTime }, 'answered');
    done();
  });

  return app;
}

function statusAndMessage(error: FastifyError, bodyMiB: number): [status: number, message: string] {
  if (error instanceof BadInput) return [400, error.message];
  if (error instanceof RangeError && error.message.includes('call stack'))
    return [400, 'the body is nested too deeply'];
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') return [413, `the body is larger than ${bodyMiB} MiB`];
  if (error.statusCode === 415) return [415, 'the content-type header must be application/json'];
  return [error.statusCode ?? 500, error.message];
}

const sha256 = (text: string) => hash('sha256', text, 'buffer');

/** Gives a function that compares a token with `secret` in constant time. If no secret is set, no token matches. */
export function tokenMatcher(secret: string | undefined): (given: string | undefined) => boolean {
  const expected = secret && sha256(secret);
  return (given) => !!expected && !!given && timingSafeEqual(expected, sha256(given));
}
