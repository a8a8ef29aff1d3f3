// A list and a watch, kept up until stopped. Only the rig watches; the service never does.
import https from 'node:https';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../../hooks/kube/client.js';
import { keyOf } from '../../hooks/kube/names.js';

/** Resolves after the first list. `onChange(current, previous)` gets undefined for a side that does not exist. */
export async function watch({ server, ca, token }, address, onChange = (_current, _previous) => {}) {
  const objects = new Map();
  const abort = new AbortController();
  const options = { ca, headers: { authorization: `Bearer ${token}` }, signal: abort.signal, agent: false };
  const open = (query) =>
    new Promise((resolve, reject) => https.get(server + pathOf(address, query), options, resolve).on('error', reject));

  function store(key, current) {
    const previous = objects.get(key);
    if (current) objects.set(key, current);
    else objects.delete(key);
    if (current?.metadata.resourceVersion !== previous?.metadata.resourceVersion) onChange(current, previous);
  }

  async function list() {
    const { items, kind, metadata, message } = await json(await open({}));
    if (!items) throw new Error(`cannot list ${address.resource}: ${message}`);
    const type = { apiVersion: address.apiVersion, kind: kind.replace(/List$/, '') };
    const listed = new Map(items.map((item) => [keyOf(item), { ...type, ...item }]));
    for (const key of new Set([...objects.keys(), ...listed.keys()])) store(key, listed.get(key));
    return { kind: type.kind, resourceVersion: metadata.resourceVersion };
  }

  /** It resumes where it left off. A new list would hide the order of the events in between. */
  async function follow({ resourceVersion }) {
    while (!abort.signal.aborted) {
      try {
        resourceVersion ??= (await list()).resourceVersion;
        for await (const line of createInterface(await open({ watch: 'true', resourceVersion }))) {
          const { type, object } = JSON.parse(line);
          resourceVersion = type === 'ERROR' ? undefined : object.metadata.resourceVersion;
          if (!resourceVersion) break;
          store(keyOf(object), type === 'DELETED' ? undefined : object);
        }
      } catch {
        await sleep(200);
      }
    }
  }

  const first = await list();
  follow(first);
  return { kind: first.kind, objects, stop: () => abort.abort() };
}
