import { Registry } from 'prom-client';
import { admissionApp } from './admission-app.js';
import type { Feature } from './feature.js';
import { hookApp } from './hook-app.js';
import type { Dependencies } from './http.js';

export type Service = ReturnType<typeof buildService>;

/** Builds both apps and listens on nothing, so that tests can `inject` into the real thing. */
export function buildService(features: Feature[], dependencies: Dependencies) {
  const registry = new Registry();
  let stopping = false;
  const hooks = hookApp(dependencies, registry, () => stopping);
  const admission = admissionApp(dependencies, registry);
  const { settings, clock } = dependencies;
  for (const feature of features) feature({ ...hooks.routes, ...admission.routes, settings, registry, clock });
  return {
    hooks: hooks.app,
    admission: admission.app,
    registry,
    markStopping() {
      stopping = true;
    },
  };
}
