// The part that composite and decorator controllers share: what to watch, and when to sync.
import { isDeepStrictEqual } from 'node:util';
import { keyOf } from '../../../hooks/kube/names.js';
import { controllerOf } from '../../../hooks/kube/pods.js';
import { matches } from '../../../hooks/kube/selector.js';
import { until } from '../processes.js';
import { hookCaller } from './hooks.js';
import { syncComposite, syncDecorator } from './sync.js';

const isKind = (rule, address) => rule.apiVersion === address.apiVersion && rule.resource === address.resource;

function selects({ labelSelector = {}, annotationSelector = {} }, { metadata }) {
  const byAnnotation = { ...annotationSelector, matchLabels: annotationSelector.matchAnnotations };
  return matches(labelSelector, metadata.labels) && matches(byAnnotation, metadata.annotations);
}

const relates = (object, rule) =>
  (!rule.namespace || (object.metadata.namespace ?? rule.namespace) === rule.namespace) &&
  (!rule.names?.length || rule.names.includes(object.metadata.name)) &&
  selects(rule, object);

const essence = ({ metadata: { generation, labels, annotations, deletionTimestamp } }) => [
  generation,
  labels,
  annotations,
  deletionTimestamp,
];

export class Controller {
  /** By UID: the parent's kind and key, its related rules, and where it stands in the queue. */
  parents = new Map();
  isStopped = false;

  constructor(definition, kube, caches) {
    const { spec } = definition;
    Object.assign(this, { definition, kube, caches });
    this.parentRules = spec.resources ?? [spec.parentResource];
    this.childRules = spec.childResources ?? spec.attachments ?? [];
    this.start();
  }

  async start() {
    this.call = await until('the secrets', () => hookCaller(this.definition, this.kube), 3600);
    await Promise.all([...this.parentRules, ...this.childRules].map((rule) => this.caches.of(rule)));
    this.caches.listeners.add((address, current, previous) => this.onChange(address, current, previous));
    for (const rule of this.parentRules) {
      for (const object of (await this.caches.of(rule)).objects.values()) this.onChange(rule, object);
    }
    const period = this.definition.spec.resyncPeriodSeconds;
    if (period) setInterval(() => this.parents.forEach((parent) => this.enqueue(parent)), period * 1000);
  }

  stop() {
    this.isStopped = true;
  }

  onChange(address, current, previous) {
    const sides = [current, previous].filter(Boolean);
    const rule = this.parentRules.find((candidate) => isKind(candidate, address));
    if (rule && previous && previous.metadata.uid !== current?.metadata.uid) this.parents.delete(previous.metadata.uid);
    if (rule && current && selects(rule, current)) {
      const { uid } = current.metadata;
      if (!this.parents.has(uid)) this.parents.set(uid, { rule, uid, key: keyOf(current), failures: 0 });
      const isOnlyStatus = previous && isDeepStrictEqual(essence(current), essence(previous));
      if (!(rule.ignoreStatusChanges && isOnlyStatus)) this.enqueue(this.parents.get(uid));
    }
    if (this.childRules.some((candidate) => isKind(candidate, address))) {
      this.enqueue(this.parents.get(controllerOf(sides[0])?.uid));
    }
    for (const parent of this.parents.values()) {
      const isRelated = (related) => isKind(related, address) && sides.some((object) => relates(object, related));
      if (parent.related?.some(isRelated)) this.enqueue(parent);
    }
  }

  /** One sync at a time for each parent. Events in the meantime cause one more. */
  async enqueue(parent) {
    if (!parent || this.isStopped) return;
    parent.isDirty = true;
    if (parent.isSyncing) return;
    parent.isSyncing = true;
    while (parent.isDirty && !this.isStopped) {
      await new Promise(setImmediate);
      parent.isDirty = false;
      try {
        await this.sync(parent);
        parent.failures = 0;
      } catch (error) {
        console.error(`${this.definition.metadata.name} ${parent.key}: ${error.message}`);
        this.enqueueAfter(parent, 0.005 * 2 ** parent.failures++);
      }
    }
    parent.isSyncing = false;
  }

  /** Of several waits, the one that ends first counts. */
  enqueueAfter(parent, seconds) {
    const due = Date.now() + seconds * 1000;
    if (parent.due <= due) return;
    clearTimeout(parent.timer);
    parent.due = due;
    parent.timer = setTimeout(
      () => {
        parent.due = undefined;
        this.enqueue(parent);
      },
      Math.min(seconds, 1e6) * 1000,
    );
  }

  async sync(parent) {
    const object = (await this.caches.of(parent.rule)).objects.get(parent.key);
    if (object?.metadata.uid !== parent.uid || !selects(parent.rule, object)) return;
    const { generation, namespace, name } = object.metadata;
    if (this.definition.spec.hooks.customize && (!parent.related || parent.generation !== generation)) {
      parent.related = (await this.call('customize', { parent: object })).relatedResources ?? [];
      parent.generation = generation;
    }
    const { definition, kube, caches, childRules, call } = this;
    const context = {
      definition,
      kube,
      caches,
      childRules,
      call,
      object,
      address: { apiVersion: parent.rule.apiVersion, resource: parent.rule.resource, namespace, name },
      related: await this.caches.groups(parent.related ?? [], relates),
      owned: await this.caches.groups(this.childRules, (child) => controllerOf(child)?.uid === parent.uid),
      resync: (seconds) => seconds > 0 && this.enqueueAfter(parent, seconds),
    };
    await (this.definition.kind === 'CompositeController' ? syncComposite(context) : syncDecorator(context));
  }
}
