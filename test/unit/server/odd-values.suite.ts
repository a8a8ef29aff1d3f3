import { Ajv } from 'ajv';
import fc from 'fast-check';
import t from 'tap';
import { features } from '../../../hooks/features.js';
import { matches } from '../../../hooks/kube/selector.js';
import { SyncRequest } from '../../../schemas/eviction.js';
import { compile } from '../../../schemas/validate.js';
import { bigSyncRequest } from '../../support/observations.js';
import { testService } from '../../support/service.js';

const isBulk = (key) => key === 'managedFields' || key === 'env';
const request = JSON.stringify(bigSyncRequest(2), (key, value) => (isBulk(key) ? undefined : value));
const paths = (value, path) => [
  path,
  ...Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([key, inner]) =>
    paths(inner, [...path, key]),
  ),
];
/** A real sync request with one value changed. */
const oddRequests = fc
  .tuple(
    fc.constantFrom(...paths(JSON.parse(request), []).filter((path) => path.length > 0)),
    fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(undefined, '', 0, 1e308, '__proto__')),
  )
  .map(([path, value]) => {
    const payload = JSON.parse(request);
    path.slice(0, -1).reduce((object, key) => object[key], payload)[path.at(-1)] = value;
    return payload;
  });

t.test('no change to one value of a real request makes a hook fail', async (t) => {
  const unit = testService(features);
  const property = fc.asyncProperty(oddRequests, async (payload) => {
    const { statusCode } = await unit.hooks.inject({ method: 'POST', url: '/eviction/sync', payload });
    return statusCode === 200 || statusCode === 400;
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 2000 }));
});

t.test('a validator that shares its parts finds the same faults as one that is compiled whole', async (t) => {
  const formats = { 'date-time': (text) => !Number.isNaN(Date.parse(text)) };
  const validators = [compile(SyncRequest), new Ajv({ strict: false, formats }).compile(SyncRequest)];
  const faultsOf = (isValid, payload) =>
    isValid(payload) ? [] : isValid.errors.map(({ instancePath, message }) => `${instancePath} ${message}`);
  const payloads = fc.sample(oddRequests, { seed: 1, numRuns: 1000 });
  const [shared, whole] = validators.map((isValid) => payloads.map((payload) => faultsOf(isValid, payload).join()));
  t.same(shared, whole);
  t.ok(new Set(whole).size > 50, 'the faults are in many places');
});

t.test('selectors treat any text as text', async (t) => {
  const word = fc.oneof(fc.string(), fc.constantFrom('constructor', '__proto__', 'toString', 'a'));
  const property = fc.property(fc.dictionary(word, word), word, fc.array(word), (labels, key, values) => {
    const passes = (operator) => matches({ matchExpressions: [{ key, operator, values }] }, labels);
    const found = Object.entries(labels).find(([name]) => name === key);
    const isIn = !!found && values.includes(found[1]);
    return (
      passes('Exists') === !!found &&
      passes('DoesNotExist') === !found &&
      passes('In') === isIn &&
      passes('NotIn') === !isIn
    );
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 2000 }));
});
