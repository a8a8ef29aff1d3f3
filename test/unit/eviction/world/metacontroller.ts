// When Metacontroller syncs an object, and what it shows the hook. `view(kind)` gives a kind's cache, which may be stale.
import { controllerOf } from '../../../../hooks/kube/pods.js';
import { matcher } from '../../../../hooks/kube/selector.js';
import { grouped } from '../../../support/observations.js';
import { plain } from './api.js';
import { Applier, DECORATED_BY } from './applier.js';
import { CONTROLLERS } from './controllers.js';
import { apiVersionOf, kindOf, KINDS } from './kinds.js';

const CUSTOMIZE_CACHE_MS = 1_200_000;
const BURST = 10;

const areSame = (a, b) => a?.length === b.length && a.every((item, index) => item === b[index]);
const groupsOf = (kinds, objects) => ({
  ...Object.fromEntries(kinds.map((kind) => [`${kind}.${apiVersionOf(kind)}`, {}])),
  ...grouped(objects),
});

function ruleFrom({ resource, names, labelSelector }) {
  const kind = kindOf(resource);
  if (!kind) throw new TypeError(`the model cluster has no ${resource}`);
  const hasLabels = matcher(labelSelector ?? {});
  return {
    kind,
    selects: ({ metadata }) => (names?.length ? names.includes(metadata.name) : hasLabels(metadata.labels)),
  };
}

export class Metacontroller {
  /** By controller and parent: its rules, what its last sync saw, and when the next is due. */
  states = new Map();
  /** The calls of each sync hook, by path. */
  hookCalls = {};
  dueAt = -Infinity;
  turn = 0;

  /** `qps` limits its API requests, as `--client-go-qps` does. */
  constructor(world, qps = Infinity) {
    Object.assign(this, { world, qps, applier: new Applier(world), spentAt: world.now, spent: 0 });
  }

  hasRequestsLeft() {
    const { world, applier, qps } = this;
    if (qps === Infinity) return true;
    this.spent = Math.min(applier.requests, this.spent + ((world.now - this.spentAt) / 1000) * qps);
    this.spentAt = world.now;
    return applier.requests - this.spent < BURST;
  }

  /** Syncs each object once. With `onlyIfDue`, only those that the real one would. Gives the composite's syncs. */
  async run(view, onlyIfDue) {
    const caches = KINDS.map((kind) => kind === 'Event' || view(kind));
    if (onlyIfDue && areSame(this.caches, caches) && this.world.now < this.dueAt) return [];
    Object.assign(this, { caches, dueAt: Infinity });

    const syncs = [];
    for (const controller of CONTROLLERS) {
      const all = controller.parents.flatMap((resource) =>
        view(resource.kind)
          .filter(({ metadata }) => resource.selects(metadata.labels))
          .map((parent) => ({ controller, resource, parent, view, state: this.stateOf(controller, parent) })),
      );
      const queue = all.filter((item) => !onlyIfDue || this.isDue(item));
      for (const { state } of queue) state.queuedAs ??= this.turn++;
      for (const item of queue.sort((a, b) => a.state.queuedAs - b.state.queuedAs)) {
        // A decorator's sync mostly needs no request, so only the composite's wait.
        if (controller.isComposite && !this.hasRequestsLeft()) break;
        const sync = await this.syncOrRetry(item);
        if (sync && controller.isComposite) syncs.push(sync);
      }
      for (const { state } of all)
        this.dueAt = Math.min(this.dueAt, state.resyncAt, state.periodAt, state.queuedAs === undefined ? Infinity : 0);
    }
    return syncs;
  }

  stateOf({ name, periodMs }, { metadata }) {
    const key = `${name}/${metadata.uid}`;
    if (!this.states.has(key))
      this.states.set(key, { rules: [], failures: 0, resyncAt: Infinity, periodAt: this.world.now + periodMs });
    return this.states.get(key);
  }

  isDue(item) {
    const { queuedAs, resyncAt, periodAt, seen } = item.state;
    if (queuedAs !== undefined || this.world.now >= Math.min(resyncAt, periodAt)) return true;
    return !areSame(seen, this.observe(item).triggers);
  }

  /** A change of any of the `triggers` causes a sync. */
  observe({ controller, resource, parent, view, state }) {
    const { uid, generation, labels, annotations } = parent.metadata;
    const isOwned = (child) =>
      controllerOf(child)?.uid === uid &&
      (controller.isComposite || child.metadata.annotations?.[DECORATED_BY] === controller.name);
    const owned = controller.children.flatMap(({ kind }) => view(kind).filter(isOwned));
    const related = state.rules.flatMap(({ kind, selects }) => view(kind).filter(selects));
    const version = resource.ignoreStatusChanges ? JSON.stringify([generation, labels, annotations]) : parent;
    return { owned, related, triggers: [version, ...owned, ...related] };
  }

  async syncOrRetry(item) {
    const { world } = this;
    const { controller, state } = item;
    state.queuedAs = undefined;
    if (world.now >= state.resyncAt) state.resyncAt = Infinity;
    if (world.now >= state.periodAt) state.periodAt = world.now + controller.periodMs;
    // The queue keeps the earliest time that it was given.
    const resyncIn = (ms) => (state.resyncAt = Math.min(state.resyncAt, world.now + ms));

    const sync = await this.sync(item).catch((error) => world.tolerate(error));
    if (sync?.response.resyncAfterSeconds > 0) resyncIn(sync.response.resyncAfterSeconds * 1000);
    if (sync?.isApplied) state.failures = 0;
    // The real wait doubles from 5 ms. Those below a second have passed by the next tick.
    else resyncIn(Math.min(1000 * 2 ** state.failures++, 1_000_000));
    return sync;
  }

  async sync(item) {
    const { world, applier } = this;
    const { controller, parent, state } = item;
    const { generation } = parent.metadata;
    if (controller.customize && (state.generation !== generation || world.now >= state.rulesExpireAt)) {
      const { relatedResources } = await world.service().hook(controller.customize, { parent });
      const rules = (relatedResources ?? []).map(ruleFrom);
      Object.assign(state, { rules, generation, rulesExpireAt: world.now + CUSTOMIZE_CACHE_MS });
    }
    const { owned, related, triggers } = this.observe(item);
    state.seen = triggers;

    const children = controller.isComposite ? applier.claim(parent, owned) : owned;
    const kindsOf = (list) => list.map(({ kind }) => kind);
    const groups = groupsOf(kindsOf(controller.children), children);
    const request = {
      ...(controller.isComposite ? { parent, children: groups } : { object: parent, attachments: groups }),
      related: groupsOf(kindsOf(state.rules), related),
    };
    this.hookCalls[controller.sync] = (this.hookCalls[controller.sync] ?? 0) + 1;
    const response = plain(await world.service().hook(controller.sync, request));

    if (!controller.isComposite) await applier.decorate(parent, response);
    const isApplied = applier.applyChildren(
      controller,
      parent,
      children,
      response.children ?? response.attachments ?? [],
    );
    if (controller.isComposite) applier.setStatus(parent, response.status);
    return { request, response, isApplied };
  }
}
