// One sync: call the hook, and apply its answer.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus, pathOf } from '../../../hooks/kube/client.js';

const DECORATED_BY = 'metacontroller.k8s.io/decorator-controller';

/** A stale cache causes these, and the event that is on its way causes another sync. */
const ignoreStale = (error) => {
  if (!hasStatus(error, 404, 409)) throw error;
};
const put = (kube, address, body) => kube.call({ method: 'PUT', path: pathOf(address), body }).catch(ignoreStale);

async function addressOf({ childRules, caches }, { apiVersion, kind, metadata: { namespace, name } }) {
  for (const rule of childRules) {
    if (rule.apiVersion !== apiVersion || (await caches.of(rule)).kind !== kind) continue;
    return { apiVersion, resource: rule.resource, namespace, name, method: rule.updateStrategy?.method };
  }
  throw new Error(`${kind} is not among the controller's children`);
}

export async function syncComposite(context) {
  const { kube, object, address, owned, related } = context;
  const { uid, generation } = object.metadata;
  for (const group of Object.values(owned)) {
    for (const [key, child] of Object.entries(group)) {
      if (child.metadata.labels?.['controller-uid'] === uid) continue;
      delete group[key];
      const ownerReferences = [{ $patch: 'delete', uid }];
      await kube
        .patch(await addressOf(context, child), { metadata: { ownerReferences } }, 'strategic')
        .catch(ignoreStale);
    }
  }

  const answer = await context.call('sync', { parent: object, children: owned, related, finalizing: false });
  context.resync(answer.resyncAfterSeconds);
  const children = answer.children ?? [];
  for (const { metadata } of children) metadata.labels = { 'controller-uid': uid, ...metadata.labels };
  const failure = await applyChildren(context, children).catch((error) => error);

  const status = { ...answer.status, observedGeneration: generation };
  const live = await kube.get(address);
  if (live?.metadata.uid === uid && !isDeepStrictEqual(live.status, status)) {
    await kube
      .patch({ ...address, subresource: 'status' }, { status: replacing(live.status, status) })
      .catch(ignoreStale);
  }
  if (failure) throw failure;
}

export async function syncDecorator(context) {
  const { kube, definition, object, address, owned, related } = context;
  const { name } = definition.metadata;
  for (const group of Object.values(owned)) {
    for (const [key, child] of Object.entries(group))
      if (child.metadata.annotations?.[DECORATED_BY] !== name) delete group[key];
  }

  const answer = await context.call('sync', { object, attachments: owned, related, finalizing: false });
  context.resync(answer.resyncAfterSeconds);
  const metadata = { ...object.metadata };
  for (const field of ['labels', 'annotations']) {
    const entries = Object.entries({ ...metadata[field], ...answer[field] }).filter(([, value]) => value !== null);
    if (entries.length > 0 || metadata[field]) metadata[field] = Object.fromEntries(entries);
  }
  if (answer.status && !isDeepStrictEqual(answer.status, object.status)) {
    const stored = await put(kube, { ...address, subresource: 'status' }, { ...object, status: answer.status });
    if (!stored) return;
    if (!isDeepStrictEqual(metadata, object.metadata)) {
      await put(kube, address, {
        ...object,
        metadata: { ...metadata, resourceVersion: stored.metadata.resourceVersion },
      });
    }
  } else if (!isDeepStrictEqual(metadata, object.metadata)) {
    await put(kube, address, { ...object, metadata });
  }

  const attachments = answer.attachments ?? [];
  for (const child of attachments) child.metadata.annotations = { ...child.metadata.annotations, [DECORATED_BY]: name };
  await applyChildren(context, attachments);
}

/** InPlace is cut down to replacing the spec. */
async function applyChildren(context, desired) {
  const { kube, object, owned } = context;
  if (object.metadata.deletionTimestamp) return;
  const observed = Object.values(owned).flatMap((group) => Object.values(group));
  const isSame = (a, b) => a.kind === b.kind && a.metadata.name === b.metadata.name;

  for (const child of observed) {
    if (child.metadata.deletionTimestamp || desired.some((wanted) => isSame(wanted, child))) continue;
    await kube
      .delete(await addressOf(context, child), { preconditions: { uid: child.metadata.uid } })
      .catch(ignoreStale);
  }
  const { apiVersion, kind, metadata } = object;
  const owner = {
    apiVersion,
    kind,
    name: metadata.name,
    uid: metadata.uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  for (const child of desired) {
    child.metadata.namespace ??= metadata.namespace;
    const address = await addressOf(context, child);
    const existing = observed.find((candidate) => isSame(candidate, child));
    if (!existing) {
      child.metadata.ownerReferences = [...(child.metadata.ownerReferences ?? []), owner];
      await kube.create({ ...address, name: undefined }, child).catch(ignoreStale);
    } else if (address.method === 'InPlace' && !isDeepStrictEqual(existing.spec, child.spec)) {
      await put(kube, address, { ...existing, spec: child.spec });
    }
  }
}

/** A merge patch that turns `before` into `after`, whoever wrote last. */
function replacing(before, after) {
  const isMap = (value) => value?.constructor === Object;
  if (!isMap(before) || !isMap(after)) return after ?? null;
  return Object.fromEntries(
    Object.keys({ ...before, ...after }).map((key) => [key, replacing(before[key], after[key])]),
  );
}
