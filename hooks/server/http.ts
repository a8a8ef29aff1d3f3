// What the hook app and the admission app have in common: limits, errors, logs and metrics.
import { hash, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';
import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply, LogController } from 'fastify';
import { BadInput } from '../../schemas/validate.js';
import type { Kube } from '../kube/client.js';
import { parseJson } from './json.js';
import type { RouteMetrics } from './metrics.js';
import { Refusal } from './refusal.js';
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
  limitMiB: number,
  metrics: RouteMetrics,
): FastifyInstance {
  const app = Fastify({
    bodyLimit: limitMiB * 2 ** 20,
    logger: { level: settings.logLevel, stream: logStream, formatters: { level: (level) => ({ level }) } },
    logController: new LogController({ disableRequestLogging: true }),
    // Lines name their route, and a webhook's its request's uid, so a logger for each request would be wasted work.
    childLoggerFactory: (logger) => logger,
    routerOptions: { maxParamLength: 128 },
    frameworkErrors: (_error, _request, reply) =>
      void (reply as FastifyReply).code(400).send({ error: 'the URL is malformed' }),
    // listen.ts brings the servers, since one app answers on more than one port.
    serverFactory: (handler) => createServer(handler),
  });

  app.removeContentTypeParser(['text/plain', 'application/json']);
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_request: unknown, body: Buffer) =>
    parseJson(body),
  );

  app.setNotFoundHandler((_request, reply) => reply.code(404).send({ error: 'no such route' }));

  app.setErrorHandler((error: FastifyError, request, reply) => {
    const route = request.routeOptions.config.name;
    const [status, message] = explain(error, limitMiB);
    if (route) metrics.errors.inc({ route });
    if (status >= 500) request.log.error({ route, err: error }, 'request failed');
    else request.log.warn({ route, status, error: message }, 'request refused');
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

function explain(error: Error & { statusCode?: number }, limitMiB: number): [status: number, message: string] {
  if (error instanceof BadInput) return [400, error.message];
  if (error instanceof Refusal) return [error.statusCode, error.message];
  if (error instanceof RangeError && error.message.includes('call stack'))
    return [400, 'the body is nested too deeply'];
  if (error.statusCode === 413) return [413, `the body is larger than ${limitMiB} MiB`];
  if (error.statusCode === 415) return [415, 'the content-type header must be application/json'];
  return [error.statusCode ?? 500, error.message];
}

const digest = (text: string) => hash('sha256', text, 'buffer');

/** A test for one secret, in constant time. With no secret set, nothing passes. */
export function secretTest(secret: string | undefined): (given: string | undefined) => boolean {
  const expected = secret && digest(secret);
  return (given) => !!expected && !!given && timingSafeEqual(expected, digest(given));
}
