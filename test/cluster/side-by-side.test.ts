// The steps of an upgrade from the last release, in any order: its manifests or today's, its service and today's.
import { join } from 'node:path';
import t from 'tap';
import { ANNOTATIONS } from '../../hooks/eviction/inspect.js';
import { FROM_CACHE } from '../../hooks/eviction/live/shared-reads.js';
import { NODES } from '../../hooks/kube/resources.js';
import { SCALERS } from '../../schemas/eviction.js';
import { buildRelease } from '../releases/build.js';
import { RELEASES } from '../releases/stored.js';
import { startCluster, until } from '../rig/cluster.js';
import { WHEN_TOLD } from '../rig/kubelet.js';
import { HELD, keepEvicting } from '../support/drainer.js';
import { TARGET } from '../support/objects.js';
import { othersUpTo, setScene } from '../support/scene.js';

const SINGLES = 8;
const released = join(await buildRelease(RELEASES.at(-1)), 'dist/hooks/cli/main.js');
// The release takes today's record of a cordon for an eviction, and keeps a raise until that record has expired.
const env = { NODE_HOLD_SECONDS: '30' };
const cluster = await startCluster({ installer: released, replicas: [{ bin: released }, {}], env });
t.teardown(cluster.stop);
const [old, today] = cluster.service.replicas;

/** Each way to keep a pod, with every pod on the scene's first node. */
async function setScenes(prefix) {
  const floor = (value) => ({ budget: null, scaler: null, annotations: { [ANNOTATIONS.minAvailable]: value } });
  const options = {
    singles: { ...floor('1'), others: othersUpTo(SINGLES) },
    all: { ...floor('100%'), workload: { replicas: 3 } },
    raised: { budget: null, scaler: { ...TARGET, surgeMode: 'Replicas', minAvailable: 1, cooldownSeconds: 15 } },
    budget: {},
  };
  const scenes = await Promise.all(
    Object.entries(options).map(([name, own]) =>
      setScene(cluster, `${prefix}-${name}`, { ...own, timing: { startSeconds: WHEN_TOLD } }),
    ),
  );
  await Promise.all(scenes.map((scene) => scene.untilScalers()));
  return scenes;
}

/** Cordons the nodes, and evicts their pods. Resolves when each eviction has been refused, and has its extra pod. */
async function beginHolds(t, scenes) {
  const sizes = scenes.map((scene) => scene.pods().length);
  const drain = keepEvicting(
    cluster,
    scenes.flatMap((scene) => scene.own()),
  );
  for (const { node: name } of scenes) await cluster.kube.patch({ ...NODES, name }, { spec: { unschedulable: true } });
  for (const [index, scene] of scenes.entries()) {
    const extra = index === 0 ? SINGLES : 1;
    await scene.until('the extra pods', () => scene.pods().length === sizes[index] + extra);
  }
  await drain.untilAnswered(2);
  t.match(drain.latest(), [...Array(SINGLES + 4).fill(HELD), { status: 429 }]);
  return drain;
}

async function endHolds(t, scenes, drain) {
  t.same(drain.gone(), [], 'no pod has gone before its extra pod is Ready');
  for (const { namespace } of scenes) cluster.kubelet.startWaiting(namespace);
  // No replacement starts there, so those workloads become whole only if their stand-ins are adopted.
  cluster.kubelet.setTiming(scenes[0].namespace, { startSeconds: WHEN_TOLD });
  await drain.untilGone();
  await Promise.all(scenes.map((scene) => scene.untilWhole()));
  t.same(
    scenes.map((scene) => [scene.down(), scene.seen.leastReady]),
    [SINGLES, 3, 1, 1].map((size) => [[], size]),
  );
  t.same(scenes[2].seen.replicas, [1, 2, 1]);
  t.equal(scenes[0].starts(), SINGLES, 'one pod has started for each move');
}

const answersOf = async (replica) =>
  Number(/^understudy_eviction_attempts_total\{outcome="covered"\} (\d+)/m.exec(await replica.metrics())[1]);

const [alone, mixed] = await Promise.all([setScenes('alone'), setScenes('mixed')]);

t.test("today's service holds, surges and adopts under the release's CRDs, roles and controllers", async (t) => {
  await old.stop();
  const drain = await beginHolds(t, alone);
  await endHolds(t, alone, drain);
  await Promise.all(alone.map((scene) => scene.untilReason('Idle')));
});

t.test("both services answer the same holds, before and after today's manifests are installed", async (t) => {
  // The callers keep their connections, so both must start afresh to get a share.
  await today.stop();
  await cluster.service.start();
  const drain = await beginHolds(t, mixed);
  const before = await Promise.all([old, today].map(answersOf));
  t.ok(Math.min(...before) > 0, "both have answered under the release's manifests");

  // The release lets an eviction through if it meets the reload of the CRD. docs/install.md warns of that.
  await drain.pauseFor(async () => {
    t.match(await cluster.understudy('install', '--no-wait'), { code: 0 });
    await until('the new CRD', () => cluster.kube.list(SCALERS, FROM_CACHE));
  });
  await drain.untilAnswered(4);
  await endHolds(t, mixed, drain);
  const after = await Promise.all([old, today].map(answersOf));
  t.ok(after[0] > before[0] && after[1] > before[1], "both have answered under today's");
});

t.test('neither service was forbidden anything, or refused a request that it got', async (t) => {
  t.notMatch(cluster.service.logs(), /"status":400/);
  t.same(
    cluster.requests().filter(({ code }) => code === 403),
    [],
  );
});
