import { Registry } from 'prom-client';
import { compile } from '../../schemas/validate.js';
import { admissionApp } from './admission-app.js';
import type { Feature, OptionalFeature } from './feature.js';
import { hookApp } from './hook-app.js';
import type { Dependencies } from './http.js';
import { Turns } from './turns.js';

export type Service = ReturnType<typeof buildService>;

/** Builds both apps and listens on nothing, so that tests can call the same apps through `inject`. */
export function buildService(features: (Feature | OptionalFeature)[], dependencies: Dependencies) {
  const registry = new Registry();
  let stopping = false;
  const turns = new Turns();
  const lifecycle = { load, isStopping: () => stopping };
  const hooks = hookApp(dependencies, registry, lifecycle, turns);
  const admission = admissionApp(dependencies, registry, lifecycle);
  const { settings, clock, kube } = dependencies;

  const host = { ...hooks.routes, ...admission.routes, settings, registry, clock, kube };
  const optional: (OptionalFeature & { started?: Promise<void> })[] = [];
  for (const feature of features) {
    if ('load' in feature) optional.push({ ...feature });
    else feature(host);
  }

  function load(path: string) {
    const feature = optional.find(({ routes }) => routes.test(path));
    return feature && (feature.started ??= feature.load().then((start) => start(host)));
  }

  return {
    hooks: hooks.app,
    admission: admission.app,
    registry,
    turns,
    /** Does the work that would otherwise slow the first call of each route of the main job. */
    async warmUp() {
      await Promise.all([hooks.app.ready(), admission.app.ready()]);
      for (const schema of [...hooks.schemas, ...admission.schemas]) compile(schema);
    },
    markStopping() {
      stopping = true;
    },
  };
}
