// The app that Metacontroller and curl call: hooks, health and metrics.
import type { FastifyRequest } from 'fastify';
import type { Registry } from 'prom-client';
import Type, { type TSchema } from 'typebox';
import { Time } from '../../schemas/fields.js';
import { validate } from '../../schemas/validate.js';
import { jsonLength, MIB } from './bodies.js';
import { clusterCalls } from './cluster-call.js';
import type { HookRoutes } from './feature.js';
import { createApp, type Dependencies, type Lifecycle, tokenMatcher } from './http.js';
import { routeMetrics } from './metrics.js';
import { Refusal } from './refusal.js';
import type { Turns } from './turns.js';

/** A sync request for 5,000 pods of 10 KiB each fits. */
const BODY_MIB = 64;
/** Enough to replay the sync of about a hundred pods. */
const NO_TOKEN_MIB = 1;

const Query = Type.Object({ now: Type.Optional(Time()) });

export function hookApp(dependencies: Dependencies, registry: Registry, lifecycle: Lifecycle, turns: Turns) {
  const { settings, kube, clock } = dependencies;
  const metrics = routeMetrics(registry, 'hook');
  const { app, add } = createApp(dependencies, { url: '*', bodyMiB: BODY_MIB, metrics, turns, ...lifecycle });
  const clusterCall = clusterCalls(clock);
  const isToken = tokenMatcher(settings.hookToken);
  const hasToken = ({ headers }: FastifyRequest) => isToken(/^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1]);
  // A service with no token serves no cluster, so its callers can only slow each other down.
  const isLimited = (request: FastifyRequest) => !!kube && !hasToken(request);

  function limitBody(request: FastifyRequest) {
    const { 'content-length': length, 'transfer-encoding': isChunked } = request.headers;
    const mayBeLarge = isChunked || Number(length) > NO_TOKEN_MIB * MIB;
    if (!mayBeLarge || !isLimited(request)) return;
    const remedy = 'send it as a bearer token, or replay the request under `npm start`';
    throw new Refusal(413, `without HOOK_TOKEN, the content-length must be at most ${NO_TOKEN_MIB} MiB: ${remedy}`);
  }

  function limitAnswer(response: object, mebibytes: number) {
    if (jsonLength(response, mebibytes * MIB) > mebibytes * MIB)
      throw new Refusal(422, `the answer would be over ${mebibytes} MiB`);
  }

  function clusterFor(request: FastifyRequest) {
    if (!hasToken(request)) throw new Refusal(401, 'this hook touches the cluster: send HOOK_TOKEN as a bearer token');
    if (!kube) throw new Refusal(503, 'the service has no cluster');
    return kube;
  }

  app.get('/healthz', () => ({ status: 'ok' }));
  // The API server's health is left out on purpose: the pure hooks work without it, and the webhooks fail open.
  app.get('/readyz', (_request, reply) =>
    lifecycle.isStopping() ? reply.code(503).send({ status: 'stopping' }) : { status: 'ok' },
  );
  app.get('/metrics', async (_request, reply) => reply.type(registry.contentType).send(await registry.metrics()));

  const schemas: TSchema[] = [Query];
  const routes: HookRoutes = {
    pureHook(path, schema, decide, effects) {
      schemas.push(schema);
      function answer(json: unknown, request: FastifyRequest) {
        const query = validate(Query, request.query, 'query');
        const body = validate(schema, json, 'request');
        const response = decide(body, { now: query.now ? Date.parse(query.now) : clock() });
        limitAnswer(response, isLimited(request) ? NO_TOKEN_MIB : BODY_MIB);
        if (effects && kube && hasToken(request) && !query.now) {
          const call = clusterCall(kube, request.log.child({ route: path }));
          const run = async () => effects(body, response, call);
          run().catch((error: Error) => call.log.error({ error: error.message }, 'an effect of the answer failed'));
        }
        return response;
      }
      add(path, { name: path, check: limitBody, answer });
    },

    clusterHook(path, schema, act) {
      schemas.push(schema);
      function answer(json: unknown, request: FastifyRequest) {
        const call = clusterCall(clusterFor(request), request.log.child({ route: path }));
        return act(validate(schema, json, 'request'), call);
      }
      add(path, { name: path, check: clusterFor, answer });
    },
  };
  return { app, routes, schemas };
}
