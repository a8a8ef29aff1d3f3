// What a feature gets from the server, and the three kinds of route that it can offer.
import type { FastifyBaseLogger } from 'fastify';
import type { Registry } from 'prom-client';
import type { Static, TSchema } from 'typebox';
import type { AdmissionRequest, Verdict } from '../../schemas/admission.js';
import type { Kube } from '../kube/client.js';
import type { RecordEvent } from './events.js';
import type { Settings } from './settings.js';

export interface PureCall {
  now: number;
}

export interface ClusterCall {
  now: number;
  kube: Kube;
  log: FastifyBaseLogger;
  /** Writes a Kubernetes Event and a log line. */
  recordEvent: RecordEvent;
}

export interface HookRoutes {
  /**
   * A hook whose answer depends only on the request and the time. It needs no token, and `?now=` sets its clock.
   *
   * `effects` does what follows from the answer, such as Events and metrics. The answer does not wait for it and cannot
   * fail through it. It never runs for a replay, which is a call with no token or with `?now=`.
   */
  pureHook<T extends TSchema, R extends object>(
    path: string,
    schema: T,
    decide: (request: Static<T>, call: PureCall) => R,
    effects?: (request: Static<T>, response: R, call: ClusterCall) => void | Promise<void>,
  ): void;

  /** A hook that reads or writes the cluster. It needs the bearer token. */
  clusterHook<T extends TSchema>(
    path: string,
    schema: T,
    act: (request: Static<T>, call: ClusterCall) => Promise<object>,
  ): void;
}

export interface AdmissionRoutes {
  /**
   * A webhook at `/admit/TOKEN/PATH` for objects of `schema`. If the object has another shape, or `admit` throws or
   * is late, the request is allowed unchanged. That is logged and counted under the first step of the path.
   */
  webhook<T extends TSchema>(
    path: string,
    schema: T,
    admit: (request: AdmissionRequest<Static<T>>, call: ClusterCall) => Verdict | Promise<Verdict>,
    options?: { keepAlive?: boolean },
  ): void;
}

export interface Host extends HookRoutes, AdmissionRoutes {
  settings: Settings;
  registry: Registry;
  clock: () => number;
  /** For work outside a request, such as a scrape. Absent when the service runs with no cluster. */
  kube?: Kube;
}

export type Feature = (host: Host) => void;

/**
 * Installing its manifests turns it on, and the service learns of that from the first call to one of its routes. Until
 * then it has no code in memory and no metrics.
 */
export interface OptionalFeature {
  /** Matches the path of each of its hooks and webhooks. */
  routes: RegExp;
  load(): Promise<Feature>;
}
