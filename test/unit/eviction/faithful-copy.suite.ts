// The pod that stays after a move is what its ReplicaSet would have made. Pods take 20 seconds to start.
import t from 'tap';
import { isFaithful } from '../../../hooks/eviction/surge/stand-ins/faithful.js';
import { controllerOf } from '../../../hooks/kube/pods.js';
import { readStored } from '../../releases/stored.js';
import { isStandIn } from '../../support/objects.js';
import { floor, shop } from './scenes.js';
import { merged } from './world/api.js';
import { World } from './world/world.js';

/** Like the VerticalPodAutoscaler's webhook, it knows only the pods that a ReplicaSet controls. */
const sizer = (memory) => (pod) => {
  if (controllerOf(pod).kind !== 'ReplicaSet') return pod;
  const containers = pod.spec.containers.map((container) => ({ ...container, resources: { requests: { memory } } }));
  return merged(pod, { spec: { containers } });
};

async function moveResized(memory) {
  const world = new World();
  world.kubernetes.admit = sizer('128Mi');
  await world.addWorkload('web', { annotations: floor(1), scaler: null }).wait(5);
  world.kubernetes.admit = sizer(memory);
  await world.drain();
  await world.wait(120);
  const sizes = world.pods().map(({ spec }) => spec.containers[0].resources.requests.memory);
  return { sizes, leastReady: world.seen.web.leastReady, starts: world.kubernetes.started.length };
}

t.test('a replacement that admission has given another size stays, with no downtime', async (t) => {
  t.same(await moveResized('1Gi'), { sizes: ['1Gi'], leastReady: 1, starts: 2 });
});

t.test('a stand-in that equals the replacement is adopted, so one pod starts', async (t) => {
  t.same(await moveResized('128Mi'), { sizes: ['128Mi'], leastReady: 1, starts: 1 });
});

t.test('a stand-in that differs is adopted after all if the replacement has no room', async (t) => {
  const world = await shop({ web: {} }, { nodes: { a: 1, b: 1 } });
  world.kubernetes.admit = sizer('1Gi');
  await world.drain();
  t.ok((await world.wait(400, () => world.isWhole())) < Infinity);
  t.equal(world.seen.web.leastReady, 1);
});

t.test("an adopted pod has its template's deletion cost", async (t) => {
  const podAnnotations = { 'controller.kubernetes.io/pod-deletion-cost': '100' };
  const world = await shop({ web: { podAnnotations } });
  await world.drain();
  await world.wait(30);
  t.same(
    world.pods().map(({ metadata }) => [metadata.uid, metadata.annotations]),
    [[world.standInsCreated[0].metadata.uid, podAnnotations]],
  );
});

t.test('a replacement that is merely slow is not dropped for a stand-in that differs', async (t) => {
  for (const [startSeconds, annotations] of [
    [40, { 'understudy.internal/cooldown-seconds': '30' }],
    [330, { 'understudy.internal/max-hold-seconds': '900' }],
  ]) {
    const world = await shop({ web: { startSeconds, annotations } });
    const isOurs = ({ metadata }) => metadata.labels['understudy.internal/stand-in-for'];
    world.kubernetes.admit = (pod) =>
      isOurs(pod) ? pod : { ...pod, spec: { ...pod.spec, priorityClassName: 'real' } };
    await world.drain();
    await world.wait(startSeconds + 30);
    t.same(
      world.pods().map(({ spec }) => spec.priorityClassName),
      ['real'],
    );
  }
});

t.test("a stand-in that the last release stored equals its ReplicaSet's own pod", async (t) => {
  const pods = readStored('0.2.0', 'hold-ready').filter(({ kind }) => kind === 'Pod');
  const [standIn, own] = [pods.find(isStandIn), pods.find((pod) => !isStandIn(pod))];
  t.ok(isFaithful(standIn, own));
  t.notOk(isFaithful(standIn, merged(own, { metadata: { labels: { injected: 'true' } } })));
});
