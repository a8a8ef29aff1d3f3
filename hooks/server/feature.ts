// What a feature gets from the server, and the three kinds of route that it can offer.
import type { FastifyBaseLogger } from 'fastify';
import type { Registry } from 'prom-client';
import type { Static, TSchema } from 'typebox';
import type { AdmissionRequest, Verdict } from '../../schemas/admission.js';
import type { Kube } from '../kube/client.js';
import type { Settings } from './settings.js';

export interface PureCall {
  now: number;
  /** The caller showed no token, so this is someone debugging: count nothing. */
  isReplay: boolean;
}

export interface ClusterCall {
  now: number;
  kube: Kube;
  log: FastifyBaseLogger;
}

export interface HookRoutes {
  /** A hook that touches nothing. It needs no token, and `?now=` sets its clock. */
  pureHook<T extends TSchema>(path: string, schema: T, decide: (request: Static<T>, call: PureCall) => object): void;

  /** A hook that reads or writes the cluster. It needs the bearer token. */
  clusterHook<T extends TSchema>(
    path: string,
    schema: T,
    act: (request: Static<T>, call: ClusterCall) => Promise<object>,
  ): void;
}

export interface AdmissionRoutes {
  /**
   * A webhook at `/admit/TOKEN/NAME` for objects of `schema`. If the object has another shape, or `admit` throws or
   * is late, the request is allowed unchanged, and the failure is logged and counted.
   */
  webhook<T extends TSchema>(
    name: string,
    schema: T,
    admit: (request: AdmissionRequest<Static<T>>, call: ClusterCall) => Verdict | Promise<Verdict>,
  ): void;
}

export interface Host extends HookRoutes, AdmissionRoutes {
  settings: Settings;
  registry: Registry;
  clock: () => number;
}

/** A feature's routes are always served. Installing its manifests is what turns it on. */
export type Feature = (host: Host) => void;
