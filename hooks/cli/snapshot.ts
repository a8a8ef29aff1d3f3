// The cluster as the command line sees it, and the requests that Metacontroller would build from it. It only reads.
import { REPLICA_SURGES, type Scaler, SCALERS, SURGE_GROUP, SyncRequest } from '../../schemas/eviction.js';
import type { Budget, KubeObject, Pod, Workload } from '../../schemas/kubernetes.js';
import type { RelatedRule } from '../../schemas/metacontroller.js';
import { validate } from '../../schemas/validate.js';
import { customize, type Defaults, memberOf, optionsOf, readWorkload, scalerFor } from '../eviction/inspect.js';
import { type Address, hasStatus, type Kube, unlessMissing } from '../kube/client.js';
import { keyOf } from '../kube/names.js';
import { controllerOf } from '../kube/pods.js';
import { BUDGETS, NAMESPACES, NODES, PODS } from '../kube/resources.js';
import { matches } from '../kube/selector.js';
import { groupOf, named } from '../protocol/metacontroller.js';
import { readSettings } from '../server/settings.js';
import { customReader } from './custom-workloads.js';
import { findNamespace } from './install/survey.js';
import { report } from './terminal.js';

export class Snapshot {
  private readonly lists = new Map<string, Promise<KubeObject[]>>();
  private readonly getCustom;

  private constructor(
    private readonly kube: Kube,
    /** Absent for the whole cluster. */
    private readonly namespace: string | undefined,
    readonly defaults: Defaults,
  ) {
    this.getCustom = customReader(kube);
  }

  static async take(kube: Kube, namespace: string | undefined): Promise<Snapshot> {
    return new Snapshot(kube, namespace, await readDefaults(kube));
  }

  /** Each kind is listed once. A kind that the cluster lacks has no objects. */
  list<T extends KubeObject>({ apiVersion, resource }: Address, namespace: string | undefined): Promise<T[]> {
    const key = `${resource}/${namespace}`;
    const load = async () => {
      if (namespace === this.namespace) return this.fetch({ apiVersion, resource, namespace });
      const all = await this.list({ apiVersion, resource }, this.namespace);
      return all.filter(({ metadata }) => !namespace || metadata.namespace === namespace);
    };
    const list = this.lists.get(key) ?? load();
    this.lists.set(key, list);
    return list as Promise<T[]>;
  }

  private async fetch(address: Address): Promise<KubeObject[]> {
    // Someone who may view only one namespace can get it, but cannot list namespaces.
    if (address.resource === NAMESPACES.resource && address.namespace)
      return [(await this.kube.get<KubeObject>({ ...NAMESPACES, name: address.namespace })) ?? []].flat();
    if (address.resource === NODES.resource) return (await unlessForbidden(this.kube.list<KubeObject>(NODES))) ?? [];
    return (await unlessMissing(this.kube.list<KubeObject>(address))) ?? [];
  }

  async get<T>({ name, ...address }: Address): Promise<T | undefined> {
    return named(await this.list(address, address.namespace), name) as T | undefined;
  }

  /** Undefined if the service could not read it either. */
  workloadOf(pod: Pod) {
    const get = <T>(address: Address) =>
      address.apiVersion === 'apps/v1' ? this.get<T>(address) : (this.getCustom(address) as Promise<T | undefined>);
    return readWorkload({ get }, pod);
  }

  async optionsFor(workload: Workload, scaler: Scaler | undefined) {
    const namespace = await this.get<KubeObject>({ ...NAMESPACES, name: workload.metadata.namespace });
    return optionsOf({ scaler, workload, namespace, defaults: this.defaults });
  }

  /** `withNoFloor`: also the one that would serve the pod if it had a floor. */
  async scalerOf(pod: Pod, { withNoFloor = false } = {}): Promise<Scaler | undefined> {
    const name = pod.metadata.namespace;
    const found = scalerFor(memberOf(pod), {
      scalers: await this.list<Scaler>(SCALERS, name),
      budgets: await this.list<Budget>(BUDGETS, name),
      namespace: await this.get<KubeObject>({ ...NAMESPACES, name }),
      defaults: this.defaults,
    });
    if (withNoFloor || !found?.needsFloor) return found?.scaler;
    const workload = await this.workloadOf(pod);
    return workload && (await this.optionsFor(workload, found.scaler)).minAvailable ? found.scaler : undefined;
  }

  async syncRequest(parent: Scaler, now: number): Promise<SyncRequest> {
    const { namespace, uid } = parent.metadata;
    const related: Record<string, object> = {};
    for (const rule of customize(parent, now).relatedResources) {
      const objects = await this.list(rule, rule.namespace);
      related[groupOf(rule)] = {
        ...related[groupOf(rule)],
        ...keyed(objects.filter((object) => isRelated(rule, object))),
      };
    }
    const owned = async (kind: Address) =>
      keyed((await this.list(kind, namespace)).filter((object) => uid && controllerOf(object)?.uid === uid));
    const children = { 'Pod.v1': await owned(PODS), [SURGE_GROUP]: await owned(REPLICA_SURGES) };
    return validate(SyncRequest, { parent, children, related, finalizing: false }, 'request');
  }
}

export async function unlessForbidden<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

/** The installation's settings. */
async function readDefaults(kube: Kube): Promise<Defaults> {
  try {
    const address = {
      apiVersion: 'v1',
      resource: 'configmaps',
      namespace: await findNamespace(kube, undefined),
      name: 'understudy',
    };
    return readSettings((await kube.get<{ data?: Record<string, string> }>(address))?.data ?? {});
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    report("You may not read Understudy's settings, so their defaults are assumed.");
    return {};
  }
}

const isRelated = ({ names, labelSelector = {} }: RelatedRule, { metadata }: KubeObject) =>
  (names?.includes(metadata.name) ?? true) && matches(labelSelector, metadata.labels);

const keyed = (objects: KubeObject[]) => Object.fromEntries(objects.map((object) => [keyOf(object), object]));
