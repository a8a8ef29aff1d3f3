import type { IncomingMessage } from 'node:http';
import { Registry } from 'prom-client';
import { compile } from '../../schemas/validate.js';
import { admissionApp } from './admission-app.js';
import type { Feature } from './feature.js';
import { hookApp } from './hook-app.js';
import type { Dependencies } from './http.js';

export type Service = ReturnType<typeof buildService>;

/** Builds both apps and listens on nothing, so that tests can call the same apps through `inject`. */
export function buildService(features: Feature[], dependencies: Dependencies) {
  const registry = new Registry();
  let stopping = false;
  const hooks = hookApp(dependencies, registry, () => stopping);
  const admission = admissionApp(dependencies, registry);
  const { settings, clock, kube } = dependencies;
  // A caller would send its next request on a kept-alive connection just as we close that. It then fails, or fails open.
  for (const { app } of [hooks, admission]) {
    app.addHook('onSend', (_request, reply, _payload, done) => {
      if (stopping) reply.header('connection', 'close');
      done();
    });
  }
  for (const feature of features) feature({ ...hooks.routes, ...admission.routes, settings, registry, clock, kube });
  return {
    hooks: hooks.app,
    admission: admission.app,
    registry,
    hasToken: (request: IncomingMessage) => hooks.hasToken(request) || admission.hasToken(request),
    /** Does the work that would otherwise slow the first call of each route. */
    async warmUp() {
      await Promise.all([hooks.app.ready(), admission.app.ready()]);
      for (const schema of [...hooks.schemas, ...admission.schemas]) compile(schema);
    },
    markStopping() {
      stopping = true;
    },
  };
}
