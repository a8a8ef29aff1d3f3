import t from 'tap';
import { removeTraces } from '../../hooks/installation/wind-down.js';
import { Kube } from '../../hooks/kube/client.js';

const INSPECTOR = 'understudy.internal/disk-inspector';
const LOOPING = 'understudy.internal/crash-looping';

/** Runs `removeTraces` on these objects, by resource, and gives the patches as they are sent. Other resources are unknown. */
async function patchesFor(objects) {
  const patches = {};
  const kube = new Kube(async ({ method, path, body }) => {
    const { pathname, searchParams } = new URL(path, 'https://127.0.0.1');
    const [resource, name] = pathname.split('/').slice(-2);
    if (method === 'PATCH') {
      patches[`${resource}/${name}`] = JSON.parse(JSON.stringify(body.metadata));
      return { status: name === 'deleted' ? 404 : 200, body: {} };
    }
    const label = searchParams.get('labelSelector');
    const items = objects[name]
      ?.filter(({ labels = {} }) => !label || label in labels)
      .map((metadata) => ({ metadata: { namespace: 'shop', ...metadata } }));
    return { status: items ? 200 : 404, body: { items } };
  });
  await removeTraces(kube);
  return patches;
}

t.test("uninstall removes the optional features' labels and annotations, and no others", async (t) => {
  const patches = await patchesFor({
    pods: [
      { name: 'deleted', labels: { [INSPECTOR]: 'a' } },
      { name: 'db', labels: { app: 'db', [INSPECTOR]: 'a' } },
      { name: 'web', labels: { app: 'web', [LOOPING]: 'true' } },
      { name: 'plain', labels: { app: 'web' } },
    ],
    persistentvolumeclaims: [
      { name: 'grown', labels: { [INSPECTOR]: 'a' }, annotations: { 'understudy.internal/last-growth': '{}', a: 'b' } },
      { name: 'waiting', annotations: { 'understudy.internal/write-through': '{}' } },
      { name: 'plain', labels: { [`${INSPECTOR}-of-mine`]: 'a' } },
    ],
    poddiskinspectors: [
      { name: 'disks', labels: { team: 'a', 'due.understudy.internal/1': 'true' } },
      { name: 'idle' },
    ],
  });
  t.strictSame(patches, {
    'pods/deleted': { labels: { [INSPECTOR]: null } },
    'pods/db': { labels: { [INSPECTOR]: null } },
    'pods/web': { labels: { [LOOPING]: null } },
    'persistentvolumeclaims/grown': {
      labels: { [INSPECTOR]: null },
      annotations: { 'understudy.internal/last-growth': null },
    },
    'persistentvolumeclaims/waiting': { annotations: { 'understudy.internal/write-through': null } },
    'poddiskinspectors/disks': { labels: { 'due.understudy.internal/1': null } },
  });
});

t.test('uninstall passes over a feature whose CRD was never installed', async (t) => {
  t.strictSame(await patchesFor({ pods: [], persistentvolumeclaims: [] }), {});
});
