// What Metacontroller writes after a hook has answered.
import { controllerOf } from '../../../../hooks/kube/pods.js';
import { SPEC_CHANGE } from '../../../../hooks/protocol/write-through.js';
import { merged } from './api.js';
import { ownerOf } from './workloads.js';

export const DECORATED_BY = 'metacontroller.k8s.io/decorator-controller';
const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';
const CHILD_LABEL = 'controller-uid';

const isSame = (a, b) => a.kind === b.kind && a.metadata.name === b.metadata.name;

export class Applier {
  /** The API requests that it has made. */
  requests = 0;

  constructor(world) {
    Object.assign(this, { world, api: world.api });
  }

  /** The stored object, unless it has gone or a namesake has taken its place. */
  stored({ kind, metadata }) {
    const object = this.api.get(kind, metadata.name);
    return object?.metadata.uid === metadata.uid ? object : undefined;
  }

  /** Gives the children that still have the parent's label, and lets go of the others. */
  claim({ metadata: { uid } }, owned) {
    const isSelected = (child) => child.metadata.labels?.[CHILD_LABEL] === uid;
    for (const child of owned.filter((one) => !isSelected(one)).flatMap((one) => this.stored(one) ?? [])) {
      if (controllerOf(child)?.uid !== uid) continue;
      const ownerReferences = child.metadata.ownerReferences.filter(({ controller }) => !controller);
      this.api.patch(child, { metadata: { ownerReferences } });
      this.requests += 2;
    }
    return owned.filter(isSelected);
  }

  /** Gives false if the API server has refused one. */
  applyChildren(controller, parent, children, wanted) {
    const { api, world } = this;
    for (const child of children) {
      const stored = this.stored(child);
      if (!stored || child.metadata.deletionTimestamp || wanted.some((one) => isSame(one, child))) continue;
      this.requests++;
      if (child.kind === 'Pod') world.kubernetes.delete(stored);
      else api.remove(stored);
    }
    const refusals = wanted.map((child) => {
      if (!children.some((seen) => isSame(seen, child))) return this.create(controller, parent, child);
      if (controller.children.find(({ kind }) => kind === child.kind).isUpdated) api.patch(child, { spec: child.spec });
      return undefined;
    });
    return !refusals.some(Boolean);
  }

  create({ name, isComposite }, parent, wanted) {
    this.requests++;
    if (this.api.get(wanted.kind, wanted.metadata.name)) return undefined;
    if (wanted.kind === 'Pod' && !wanted.spec) return 'spec.containers: Required value';
    const child = merged(wanted, {
      metadata: {
        labels: isComposite ? { [CHILD_LABEL]: parent.metadata.uid } : undefined,
        annotations: { [LAST_APPLIED]: JSON.stringify(wanted), [DECORATED_BY]: isComposite ? undefined : name },
        ownerReferences: [...(wanted.metadata.ownerReferences ?? []), ownerOf(parent)],
      },
    });
    if (child.kind === 'Pod') return this.world.kubernetes.create(child);
    this.api.create(child);
    return undefined;
  }

  /** It reads the parent first, so even a stale sync replaces the whole status. */
  setStatus(parent, status) {
    const stored = this.stored(parent);
    const written =
      stored && this.api.replace({ ...stored, status: { ...status, observedGeneration: parent.metadata.generation } });
    this.requests += written === stored ? 1 : 2;
  }

  /** The write fails if the object has changed, as with a stale cache. */
  async decorate(object, { labels, annotations }) {
    const changes = (field, wanted) =>
      Object.entries(wanted ?? {}).some(([key, value]) => (object.metadata[field]?.[key] ?? null) !== value);
    if (!changes('labels', labels) && !changes('annotations', annotations)) return;
    this.requests++;
    const isCurrent = () => this.stored(object) === object;
    if (!isCurrent()) return;

    const changed = merged(object, { metadata: { labels, annotations } });
    const isAdmitted = changed.metadata.annotations?.[SPEC_CHANGE] !== undefined;
    const admitted = isAdmitted ? await this.world.service().mutate('replicas', changed, object) : changed;
    if (isCurrent()) this.api.replace(admitted);
  }
}
