// Four forms of budget, each with and without an HPA, and with and without a writer that undoes every change.
import { isDeepStrictEqual } from 'node:util';
import { addressOf } from '../releases/restore.js';
import * as objects from '../support/objects.js';
import { setScene } from '../support/scene.js';
import { requestsOf, untilSettled } from './contenders.js';
import { isWrite } from './figures.js';

const BUDGETS = [{ minAvailable: 3 }, { minAvailable: '80%' }, { minAvailable: '100%' }, { maxUnavailable: 0 }];
const USERS_OBJECTS = ['deployments', 'poddisruptionbudgets', 'horizontalpodautoscalers'];
const HEAL_AFTER_MS = 1000;

export async function measureForms(contender, cluster) {
  const cases = BUDGETS.flatMap((budget) =>
    [0, 1, 2, 3].map((bits) => ({ budget, hasHpa: bits & 1, isHealed: bits & 2 })),
  );
  const scenes = await Promise.all(cases.map((one, index) => prepare(contender, cluster, `form-${index}`, one)));
  await untilSettled(contender, cluster, cases.length);

  const start = Date.now();
  const results = await Promise.all(scenes.map((scene) => scene.drain(scene.node, '--timeout=60s')));
  const failed = cases.filter((_one, index) => results[index].code !== 0 || scenes[index].seen.leastReady < 3);
  const writes = requestsOf(contender, cluster, start).filter(
    (request) => isWrite(request) && request.code < 300 && USERS_OBJECTS.includes(request.resource),
  );
  const healed = writes.filter(({ namespace }) => cases[Number(namespace.split('-')[1])].isHealed).length;
  return { total: cases.length, failed, writes: `${writes.length - healed}, and ${healed} against the writer` };
}

async function prepare(contender, cluster, namespace, { budget, hasHpa, isHealed }) {
  const hpa = objects.hpa(namespace, 'web', 3, 10);
  const scene = await setScene(cluster, namespace, {
    nodes: 3,
    workload: { replicas: 3 },
    budget,
    before: hasHpa ? [hpa] : [],
    scaler: contender.scaler(),
  });
  if (!isHealed) return scene;

  // With an HPA, a GitOps tool is told to leave the replicas alone.
  const declared = [
    [objects.budget(namespace, 'web'), { minAvailable: null, maxUnavailable: null, ...budget }],
    hasHpa ? [hpa, { minReplicas: 3, maxReplicas: 10 }] : [scene.manifest, { replicas: 3 }],
  ];
  for (const [object, spec] of declared) {
    const address = addressOf(object);
    await cluster.watch({ ...address, name: undefined }, (live) => {
      if (!live || Object.entries(spec).every(([field, value]) => isDeepStrictEqual(live.spec[field] ?? null, value)))
        return;
      setTimeout(() => cluster.kube.patch(address, { spec }).catch(() => {}), HEAL_AFTER_MS);
    });
  }
  return scene;
}
