// The app that the API server calls. Whatever goes wrong in a webhook, the request is allowed.
import type { FastifyBaseLogger, FastifyReply, FastifyRequest } from 'fastify';
import type { Registry } from 'prom-client';
import type { Static, TSchema } from 'typebox';
import { AdmissionReview, type Verdict } from '../../schemas/admission.js';
import { validate } from '../../schemas/validate.js';
import { reviewOf } from '../protocol/admission.js';
import { clusterCalls } from './cluster-call.js';
import type { AdmissionRoutes } from './feature.js';
import { createApp, type Dependencies, type Lifecycle, tokenMatcher } from './http.js';
import { routeMetrics } from './metrics.js';
import { Refusal } from './refusal.js';

/** An object and its old self, each at the API server's limit of 3 MiB, fit. */
const BODY_MIB = 8;
const DEFAULT_TIMEOUT_SECONDS = 2;
/** The most that a webhook configuration can ask for. */
const MAX_TIMEOUT_SECONDS = 30;
/** Time for the connection and for the answer's way back. */
const MARGIN_MS = 500;

export function admissionApp(dependencies: Dependencies, registry: Registry, lifecycle: Lifecycle) {
  const { settings, kube, clock } = dependencies;
  const metrics = routeMetrics(registry, 'webhook');
  const { app, add } = createApp(dependencies, {
    url: '/admit/:token/*',
    bodyMiB: BODY_MIB,
    metrics,
    check,
    ...lifecycle,
  });
  const clusterCall = clusterCalls(clock);
  const isToken = tokenMatcher(settings.admissionToken);

  function check({ params }: FastifyRequest) {
    if (!isToken((params as { token: string }).token)) throw new Refusal(401, 'the path does not hold ADMISSION_TOKEN');
  }

  const schemas: TSchema[] = [AdmissionReview];
  const routes: AdmissionRoutes = {
    webhook(path, schema, admit, options) {
      const [name = path] = path.split('/');
      schemas.push(schema);
      async function decide(request: Static<typeof AdmissionReview>['request'], log: FastifyBaseLogger) {
        if (!kube) throw new Error('the service has no cluster');
        const object = validate(schema, request.object, 'request.object');
        const oldObject = request.oldObject ? validate(schema, request.oldObject, 'request.oldObject') : undefined;
        return admit({ ...request, object, oldObject }, clusterCall(kube, log));
      }

      async function answer(json: unknown, http: FastifyRequest, reply: FastifyReply) {
        const { request } = validate(AdmissionReview, json, 'review');
        const log = http.log.child({ route: name, uid: request.uid });
        try {
          const verdict = await withDeadline(decide(request, log), deadlineMs(http.query), reply.elapsedTime);
          if (verdict.closeConnection) reply.header('connection', 'close');
          return reviewOf(request.uid, verdict);
        } catch (error) {
          metrics.errors.inc({ route: name });
          const about = { namespace: request.namespace, name: request.name };
          log.error({ ...about, error: (error as Error).message }, 'allowed unchanged after a failure');
          return reviewOf(request.uid, {});
        }
      }
      add(path, { name, answer, ...options });
    },
  };
  return { app, routes, schemas };
}

/** The API server says how long it will wait, in whole seconds: `?timeout=5s`. */
export function deadlineMs(query: unknown): number {
  const { timeout } = query as { timeout?: unknown };
  const given = typeof timeout === 'string' ? /^([1-9]\d*)s$/.exec(timeout)?.[1] : undefined;
  return Math.min(Number(given ?? DEFAULT_TIMEOUT_SECONDS), MAX_TIMEOUT_SECONDS) * 1000 - MARGIN_MS;
}

/** Late work still finishes, but nobody waits for it. */
function withDeadline(verdict: Promise<Verdict>, ms: number, elapsedMs: number): Promise<Verdict> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no verdict in ${ms} ms`)), Math.max(0, ms - elapsedMs));
    void verdict.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
