// Random inputs, shared by the unit tests and the tests against the API server.
import fc from 'fast-check';

const maybe = (arbitrary, freq = 3) => fc.option(arbitrary, { nil: undefined, freq });
const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
const digits = (minLength, maxLength) => fc.stringMatching(new RegExp(`^[0-9]{${minLength},${maxLength}}$`));

/** Every form in the grammar of a quantity. */
export const spellings = fc
  .tuple(
    fc.constantFrom('', '', '+', '-'),
    fc.oneof(
      digits(1, 20),
      fc.tuple(digits(1, 4), digits(0, 12)).map((parts) => parts.join('.')),
      digits(1, 12).map((fraction) => `.${fraction}`),
    ),
    fc.oneof(
      fc.constantFrom('', 'n', 'u', 'm', 'k', 'M', 'G', 'T', 'P', 'E'),
      fc.constantFrom('Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'),
      fc.stringMatching(/^[eE][+-]?0{0,3}1?[0-9]$/),
    ),
  )
  .map((parts) => parts.join(''));

/** Memory comes in awkward sizes, so that proportions leave remainders. */
const spelled = (n) => ({ cpu: `${n}m`, memory: String(n * 1_000_003) });
const amounts = (min, max) => fc.integer({ min, max }).map(spelled);
const someAmounts = (min, max) =>
  fc
    .tuple(amounts(min, max), fc.constantFrom(['cpu', 'memory'], ['cpu', 'memory'], ['cpu'], ['memory']))
    .map(([all, names]) => Object.fromEntries(names.map((name) => [name, all[name]])));

const resources = fc
  .tuple(fc.integer({ min: 0, max: 300 }), fc.integer({ min: 0, max: 300 }), fc.integer({ min: 0, max: 6 }))
  .map(([request, more, form]) => {
    const [requests, limits] = [spelled(request), spelled(request + more)];
    return [undefined, { requests }, { limits }][form] ?? (form ? { requests, limits } : undefined);
  });

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];

export const podSpecs = fc
  .record({
    names: fc.shuffledSubarray(NAMES, { minLength: 1, maxLength: 3 }),
    sizes: fc.array(resources, { minLength: 3, maxLength: 3 }),
    inits: fc.array(fc.record({ resources, restartPolicy: maybe(fc.constant('Always')) }), { maxLength: 2 }),
    podLevel: rarely(fc.record({ requests: maybe(someAmounts(300, 900)), limits: maybe(someAmounts(900, 2000)) })),
  })
  .map(({ names, sizes, inits, podLevel }) =>
    asJson({
      containers: names.map((name, index) => ({ name, image: 'app', resources: sizes[index] })),
      initContainers: inits.map((init, index) => ({ name: `init-${index}`, image: 'app', ...init })),
      resources: podLevel,
    }),
  );

const ratios = fc.constantFrom('1.1', '2', '2.2', '3.3', '10').map((ratio) => ({ cpu: ratio, memory: ratio }));

export const limitRangeItems = fc
  .tuple(
    maybe(
      fc.record({
        type: fc.constant('Container'),
        min: maybe(amounts(1, 60)),
        max: maybe(amounts(600, 1200)),
        default: maybe(amounts(200, 300)),
        defaultRequest: maybe(amounts(150, 200)),
        maxLimitRequestRatio: rarely(ratios),
      }),
    ),
    maybe(
      fc.record({
        type: fc.constant('Pod'),
        min: maybe(amounts(1, 90)),
        max: maybe(amounts(900, 2000)),
        maxLimitRequestRatio: rarely(ratios),
      }),
    ),
  )
  .map((items) => asJson(items.filter(Boolean)));

const policy = fc.record({
  minAllowed: rarely(someAmounts(1, 500)),
  maxAllowed: rarely(someAmounts(500, 1000)),
  controlledValues: rarely(fc.constant('RequestsOnly')),
  controlledResources: rarely(fc.subarray(['cpu', 'memory'])),
});

/** A policy and a target for each container name, or none. */
export const advice = fc
  .array(fc.tuple(maybe(policy), maybe(fc.oneof(someAmounts(0, 30), someAmounts(1, 3000)), 6)), {
    minLength: NAMES.length,
    maxLength: NAMES.length,
  })
  .map((rows) =>
    asJson({
      policies: rows.flatMap(([policy], index) => (policy ? { containerName: NAMES[index], ...policy } : [])),
      targets: Object.fromEntries(rows.map(([, target], index) => [NAMES[index], target])),
    }),
  );

const asJson = (value) => JSON.parse(JSON.stringify(value));
