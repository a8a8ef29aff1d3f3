// Builds the request that Metacontroller would send, from the live cluster. It only reads.
import { REPLICA_SURGES, type Scaler, SURGE_GROUP, SyncRequest } from '../../schemas/eviction.js';
import type { KubeObject } from '../../schemas/kubernetes.js';
import type { RelatedRule } from '../../schemas/metacontroller.js';
import { validate } from '../../schemas/validate.js';
import { customize } from '../eviction/customize.js';
import { type Address, type Kube, unlessMissing } from '../kube/client.js';
import { keyOf } from '../kube/names.js';
import { controllerOf } from '../kube/pods.js';
import { PODS } from '../kube/resources.js';
import { matches } from '../kube/selector.js';

const KINDS: Record<string, string> = {
  poddisruptionbudgets: 'PodDisruptionBudget',
  deployments: 'Deployment',
  statefulsets: 'StatefulSet',
  replicasets: 'ReplicaSet',
  pods: 'Pod',
  persistentvolumeclaims: 'PersistentVolumeClaim',
};

export class Snapshot {
  private readonly lists = new Map<string, Promise<KubeObject[]>>();

  constructor(private readonly kube: Kube) {}

  /** Each kind is listed once for each namespace. A kind that the cluster lacks has no objects. */
  list<T extends KubeObject>({ apiVersion, resource }: Address, namespace: string | undefined): Promise<T[]> {
    const key = `${resource}/${namespace}`;
    const list =
      this.lists.get(key) ??
      unlessMissing(this.kube.list<KubeObject>({ apiVersion, resource, namespace })).then((objects) => objects ?? []);
    this.lists.set(key, list);
    return list as Promise<T[]>;
  }

  async syncRequest(parent: Scaler, now: number): Promise<SyncRequest> {
    const { namespace, uid } = parent.metadata;
    const related: Record<string, object> = {};
    for (const rule of customize(parent, now).relatedResources) {
      const group = `${KINDS[rule.resource]}.${rule.apiVersion}`;
      const objects = await this.list(rule, namespace);
      related[group] = { ...related[group], ...keyed(objects.filter((object) => isRelated(rule, object))) };
    }
    const owned = async (kind: Address) =>
      keyed((await this.list(kind, namespace)).filter((object) => uid && controllerOf(object)?.uid === uid));
    const children = { 'Pod.v1': await owned(PODS), [SURGE_GROUP]: await owned(REPLICA_SURGES) };
    return validate(SyncRequest, { parent, children, related, finalizing: false }, 'request');
  }
}

const isRelated = ({ names, labelSelector = {} }: RelatedRule, { metadata }: KubeObject) =>
  (names?.includes(metadata.name) ?? true) && matches(labelSelector, metadata.labels);

const keyed = (objects: KubeObject[]) => Object.fromEntries(objects.map((object) => [keyOf(object), object]));
