import t from 'tap';
import { eviction } from '../../../hooks/eviction/feature.js';
import { ENABLE } from '../../../hooks/eviction/model/marks.js';
import { grouped, scaler } from '../../support/observations.js';
import { testService } from '../../support/service.js';

const wishing = (value) => (value === undefined ? {} : { annotations: { [ENABLE]: value } });

async function optIn({ env = {}, onBudget, onNamespace, related = [], attachments = [], seesNamespace = true }) {
  const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', ...wishing(onNamespace) } };
  const response = await testService([eviction], { env }).hook('/eviction/opt-in/sync', {
    object: { metadata: { namespace: 'shop', name: 'web', ...wishing(onBudget) } },
    attachments: grouped(attachments),
    related: grouped(seesNamespace ? [home, ...related] : related),
  });
  return response.attachments;
}

t.test("a budget's annotation overrides its namespace's, which overrides the settings", async (t) => {
  for (const [situation, count] of [
    [{}, 0],
    [{ env: { ENABLED_BY_DEFAULT: 'TRUE' } }, 1],
    [{ env: { ACTIONED_NAMESPACES: 'bank , shop' } }, 1],
    [{ env: { ACTIONED_NAMESPACES: 'shopping' } }, 0],
    [{ env: { ENABLED_BY_DEFAULT: 'true' }, onNamespace: 'False' }, 0],
    [{ onNamespace: ' true\n' }, 1],
    [{ onNamespace: 'true', onBudget: 'false' }, 0],
    [{ onNamespace: 'false', onBudget: '1' }, 1],
  ]) {
    t.equal((await optIn(situation)).length, count, JSON.stringify(situation));
  }
});

t.test('a generated scaler uses stand-ins, and never replaces one written by hand', async (t) => {
  t.match(await optIn({ onBudget: 'true' }), [{ metadata: { name: 'web' }, spec: { surgeMode: 'StandIn' } }]);
  t.same(await optIn({ onBudget: 'true', related: [scaler()] }), []);
});

t.test('on doubt, an existing scaler stays', async (t) => {
  t.equal((await optIn({ seesNamespace: false, attachments: [scaler()], related: [scaler()] })).length, 1);
  await t.rejects(optIn({ onNamespace: 'ture' }), {
    message: `400 the annotation ${ENABLE} on namespace shop must be "true" or "false", not "ture"`,
  });
});
