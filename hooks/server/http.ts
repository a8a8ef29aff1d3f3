// What the hook app and the admission app have in common: routes, errors, logs and metrics.
import { timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest, LogController } from 'fastify';
import { BadInput } from '../../schemas/validate.js';
import type { Kube } from '../kube/client.js';
import { MIB, parseJson } from './bodies.js';
import type { RouteMetrics } from './metrics.js';
import { Refusal } from './refusal.js';
import type { Settings } from './settings.js';
import type { Turns } from './turns.js';

export interface Dependencies {
  settings: Settings;
  /** Absent when the service runs with no cluster. */
  kube?: Kube;
  clock: () => number;
  logStream?: { write(line: string): void };
}

interface Route {
  /** For logs and metrics. URLs appear in neither, because they can hold a token. */
  name: string;
  /** Throws to refuse a request before its body is read. */
  check?(request: FastifyRequest): void;
  answer(json: unknown, request: FastifyRequest, reply: FastifyReply): unknown;
  /** If false, the connection is closed after each answer, also after an error. */
  keepAlive?: boolean;
}

/** Loads the optional feature that has routes such as this one, if there is any. */
type Load = (path: string) => Promise<void> | undefined;

/** What the service gives each of its apps. */
export interface Lifecycle {
  load: Load;
  isStopping: () => boolean;
}

interface Options extends Lifecycle {
  /** A route's path is what the `*` at its end stands for. */
  url: string;
  bodyMiB: number;
  metrics: RouteMetrics;
  /** Throws to refuse a request to any path. */
  check?(request: FastifyRequest): void;
  /** Without it, a request is answered at once. */
  turns?: Turns;
}

const NO_ROUTE = 'no such route';

export function createApp({ settings, logStream }: Dependencies, options: Options) {
  const { bodyMiB, metrics } = options;
  // Fastify takes no new route once it has started, and an optional feature adds its own later.
  const routes = new Map<string, Route>();
  const pathOf = ({ method, params }: FastifyRequest) => (method === 'POST' ? (params as { '*': string })['*'] : '');
  const routeOf = (request: FastifyRequest) => routes.get(pathOf(request));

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
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  async function onRequest(request: FastifyRequest) {
    options.check?.(request);
    if (!routeOf(request)) await options.load(pathOf(request));
    const route = routeOf(request);
    if (!route) throw new Refusal(404, NO_ROUTE);
    route.check?.(request);
  }
  app.post<{ Body?: Buffer }>(options.url, { onRequest }, (request, reply) => {
    // A parsed body is several times larger, so it is made only now, and is not kept on the request.
    const answer = () => routeOf(request)?.answer(request.body && parseJson(request.body), request, reply);
    return options.turns?.take(answer) ?? answer();
  });

  // A not-found handler would read the body first.
  app.addHook('onRequest', (request, reply, done) => {
    if (request.is404) reply.code(404).send({ error: NO_ROUTE });
    else done();
  });

  app.setErrorHandler((error: FastifyError, request, reply) => {
    const route = routeOf(request)?.name;
    const [status, message] = statusAndMessage(error, bodyMiB);
    if (route) metrics.errors.inc({ route });
    if (status >= 500) request.log.error({ route, err: error }, 'request failed');
    else request.log.warn({ route, status, error: message }, 'request refused');
    // Node drops the rest of a refused body as it arrives, so the sender gets to read the answer.
    request.raw.resume();
    reply.removeHeader('connection');
    return reply.code(status).send({ error: message });
  });

  app.addHook('onSend', (request, reply, _payload, done) => {
    // As we stop, a caller would send its next request just as we close the connection. It then fails, or fails open.
    if (options.isStopping() || routeOf(request)?.keepAlive === false) reply.header('connection', 'close');
    done();
  });

  app.addHook('onResponse', (request, reply, done) => {
    const route = routeOf(request)?.name;
    if (route) metrics.duration.observe({ route }, reply.elapsedTime / 1000);
    request.log.debug({ route, status: reply.statusCode, ms: reply.elapsedTime }, 'answered');
    done();
  });

  function add(path: string, route: Route) {
    routes.set(path, route);
    metrics.errors.inc({ route: route.name }, 0);
  }
  return { app, add };
}

function statusAndMessage(error: FastifyError, bodyMiB: number): [status: number, message: string] {
  if (error instanceof BadInput) return [400, error.message];
  if (error instanceof RangeError && error.message.includes('call stack'))
    return [400, 'the body is nested too deeply'];
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') return [413, `the body is larger than ${bodyMiB} MiB`];
  if (error.statusCode === 415) return [415, 'the content-type header must be application/json'];
  return [error.statusCode ?? 500, error.message];
}

/** Gives a function that compares a token with `secret` in constant time. If no secret is set, no token matches. */
export function tokenMatcher(secret = ''): (given: string | undefined) => boolean {
  const expected = Buffer.from(secret);
  return (given) =>
    !!given && Buffer.byteLength(given) === expected.length && timingSafeEqual(expected, Buffer.from(given));
}
