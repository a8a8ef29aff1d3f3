import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { parseQuantity, UNIT } from '../../../hooks/kube/quantity.js';
import { advice, limitRangeItems, podSpecs } from './arbitraries.js';
import { autoscaler, namespaceWith, pod } from './fixtures.js';

const namespace = namespaceWith({});

/** Checks `holds` on seeded random cases, and counts those that were resized. */
async function forAllPods(holds) {
  let resized = 0;
  const property = fc.asyncProperty(podSpecs, limitRangeItems, advice, async (spec, limits, { targets, policies }) => {
    namespace.time.now += 60_000;
    namespace.answers['/verticalpodautoscalers'] = { items: [autoscaler(targets, { policies })] };
    namespace.answers['/limitranges'] = { items: [{ spec: { limits } }] };
    const before = pod(spec);
    const { pod: after, patch } = await namespace.create(before);
    if (patch.some(({ path }) => path.startsWith('/spec'))) resized++;
    await holds(before, after);
  });
  await fc.assert(property, { seed: 6, numRuns: 1000 });
  return resized;
}

const withoutSizes = ({ spec }) => ({
  ...spec,
  containers: spec.containers.map(({ name, image }) => ({ name, image })),
});

t.test('every patch applies, touches only sizes and annotations, and needs no second', async (t) => {
  const resized = await forAllPods(async (before, after) => {
    assert.deepEqual(withoutSizes(after), withoutSizes(before));
    assert.deepEqual((await namespace.create(after)).patch, undefined);
  });
  t.ok(resized > 700, `${resized} pods were resized`);
});

t.test('what is written is whole, positive, and within its limit', async (t) => {
  await forAllPods((before, after) => {
    for (const [index, { resources }] of after.spec.containers.entries()) {
      for (const [name, step] of [
        ['cpu', UNIT / 1000n],
        ['memory', UNIT],
      ]) {
        const request = resources?.requests?.[name];
        if (request === before.spec.containers[index].resources?.requests?.[name]) continue;
        const limit = parseQuantity(resources.limits?.[name] ?? request);
        assert.ok(parseQuantity(request) > 0n && parseQuantity(request) <= limit);
        assert.ok(parseQuantity(request) % step === 0n && limit % step === 0n);
      }
    }
  });
  t.same(namespace.errors(), []);
});
