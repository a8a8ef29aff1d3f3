// The app that Metacontroller and curl call: hooks, health and metrics.
import type { IncomingMessage } from 'node:http';
import type { FastifyRequest } from 'fastify';
import type { Registry } from 'prom-client';
import Type, { type TSchema } from 'typebox';
import { Time } from '../../schemas/fields.js';
import { validate } from '../../schemas/validate.js';
import { clusterCalls } from './cluster-call.js';
import type { HookRoutes } from './feature.js';
import { createApp, type Dependencies, tokenMatcher } from './http.js';
import { queueHooks } from './load.js';
import { routeMetrics } from './metrics.js';
import { Refusal } from './refusal.js';

/** A sync request for 5,000 pods of 10 KiB each fits. */
const BODY_MIB = 64;

const Query = Type.Object({ now: Type.Optional(Time()) });

export function hookApp(dependencies: Dependencies, registry: Registry, isStopping: () => boolean) {
  const { settings, kube, clock } = dependencies;
  const app = createApp(dependencies, routeMetrics(registry, 'hook'), BODY_MIB);
  const clusterCall = clusterCalls(clock);
  const isToken = tokenMatcher(settings.hookToken);
  const hasToken = ({ headers }: IncomingMessage) => isToken(/^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1]);
  queueHooks(app, hasToken);

  function clusterFor(request: FastifyRequest) {
    if (!hasToken(request.raw))
      throw new Refusal(401, 'this hook touches the cluster: send HOOK_TOKEN as a bearer token');
    if (!kube) throw new Refusal(503, 'the service has no cluster');
    return kube;
  }

  app.get('/healthz', () => ({ status: 'ok' }));
  // The API server's health is left out on purpose: the pure hooks work without it, and the webhooks fail open.
  app.get('/readyz', (_request, reply) =>
    isStopping() ? reply.code(503).send({ status: 'stopping' }) : { status: 'ok' },
  );
  app.get('/metrics', async (_request, reply) => reply.type(registry.contentType).send(await registry.metrics()));

  const schemas: TSchema[] = [Query];
  const routes: HookRoutes = {
    pureHook(path, schema, decide, effects) {
      schemas.push(schema);
      app.post(path, { config: { name: path } }, async (request) => {
        const query = validate(Query, request.query, 'query');
        const body = validate(schema, request.body, 'request');
        const response = decide(body, { now: query.now ? Date.parse(query.now) : clock() });
        if (effects && kube && hasToken(request.raw) && !query.now) {
          const call = clusterCall(kube, request.log.child({ route: path }));
          const run = async () => effects(body, response, call);
          run().catch((error: Error) => call.log.error({ error: error.message }, 'an effect of the answer failed'));
        }
        return response;
      });
    },

    clusterHook(path, schema, act) {
      schemas.push(schema);
      // The token is checked first, so that a caller without it learns nothing and costs nothing.
      const onRequest = async (request: FastifyRequest) => void clusterFor(request);
      app.post(path, { config: { name: path }, onRequest }, async (request) => {
        const call = clusterCall(clusterFor(request), request.log.child({ route: path }));
        return act(validate(schema, request.body, 'request'), call);
      });
    },
  };
  return { app, routes, schemas, hasToken };
}
