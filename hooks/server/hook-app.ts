// The app that Metacontroller and curl call: hooks, health and metrics.
import type { IncomingMessage } from 'node:http';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Registry } from 'prom-client';
import Type, { type TSchema } from 'typebox';
import { Time } from '../../schemas/fields.js';
import { validate } from '../../schemas/validate.js';
import { clusterCalls } from './cluster-call.js';
import type { HookRoutes } from './feature.js';
import { createApp, type Dependencies, tokenMatcher } from './http.js';
import type { Lane, Lanes } from './lanes.js';
import { routeMetrics } from './metrics.js';
import { Refusal } from './refusal.js';

const Query = Type.Object({ now: Type.Optional(Time()) });

export function hookApp(dependencies: Dependencies, registry: Registry, lanes: Lanes, isStopping: () => boolean) {
  const { settings, kube, clock } = dependencies;
  const app = createApp(dependencies, routeMetrics(registry, 'hook'));
  const clusterCall = clusterCalls(clock);
  const isToken = tokenMatcher(settings.hookToken);
  const hasToken = ({ headers }: IncomingMessage) => isToken(/^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1]);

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
      app.post(path, { config: { name: path } }, async (request, reply) => {
        const query = validate(Query, request.query, 'query');
        const isTrusted = hasToken(request.raw);
        const lane = isTrusted ? lanes.hooks : lanes.anonymous;
        const { value, release } = await lane.read(request.raw);
        let effectsDone = Promise.resolve();
        try {
          const body = validate(schema, value, 'request');
          const response = decide(body, { now: query.now ? Date.parse(query.now) : clock() });
          const payload = payloadOf(response, lane, reply);
          if (effects && kube && isTrusted && !query.now) {
            const call = clusterCall(kube, request.log.child({ route: path }));
            const run = async () => effects(body, response, call);
            effectsDone = run().catch((error: Error) =>
              call.log.error({ error: error.message }, 'an effect of the answer failed'),
            );
          }
          return payload;
        } finally {
          void effectsDone.then(release);
        }
      });
    },

    clusterHook(path, schema, act) {
      schemas.push(schema);
      // The token is checked first, so that a caller without it learns nothing and costs nothing.
      const onRequest = async (request: FastifyRequest) => void clusterFor(request);
      app.post(path, { config: { name: path }, onRequest }, async (request, reply) => {
        const { value, release } = await lanes.hooks.read(request.raw);
        try {
          const call = clusterCall(clusterFor(request), request.log.child({ route: path }));
          return payloadOf(await act(validate(schema, value, 'request'), call), lanes.hooks, reply);
        } finally {
          release();
        }
      });
    },
  };
  return { app, routes, schemas, hasToken };
}

function payloadOf(response: object, lane: Lane, reply: FastifyReply): string | Buffer {
  const payload = lane.serialize(response, reply.raw);
  reply.type('application/json; charset=utf-8');
  return payload;
}
