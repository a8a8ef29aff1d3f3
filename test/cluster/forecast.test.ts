// Compares the forecast of `check` with real drains of random pools. SEED=100 gives other pools.
import t from 'tap';
import { predictDrain } from '../../hooks/cli/check.js';
import { PODS } from '../../hooks/kube/resources.js';
import { startCluster } from '../rig/cluster.js';
import { recordHistory } from '../support/history.js';
import { buildPool, randomPool } from '../support/random-pools.js';

const POOLS = 20;
const cluster = await startCluster();
t.teardown(cluster.stop);

/** By namespace: called at each change of a pod. */
const listeners = new Map();
const pods = await cluster.watch(PODS, (pod, before) => listeners.get((pod ?? before).metadata.namespace)?.());

const plans = Array.from({ length: POOLS }, (_, index) => randomPool(Number(process.env.SEED ?? 0) + index));
const pools = await Promise.all(plans.map((plan) => buildPool(cluster, pods, plan)));
const forecasts = await Promise.all(pools.map(({ question }) => predictDrain(cluster.kube, undefined, question)));
const historyOf = await recordHistory(cluster);

const results = await Promise.all(
  pools.map(async (pool, index) => {
    const [plan, { workloads, drain }] = [plans[index], forecasts[index]];
    const verdicts = workloads.map((verdict) => ({ ...verdict, seen: pool.readyOf(verdict.workload) }));
    listeners.set(plan.namespace, () => {
      for (const verdict of verdicts) verdict.seen = Math.min(verdict.seen, pool.readyOf(verdict.workload));
    });
    const hasFinished = await pool.drain();
    return { plan, verdicts, hasFinished, estimate: drain.waitSeconds };
  }),
);

t.test('no workload has fewer Ready pods than was forecast, and no drain is blocked unannounced', async (t) => {
  for (const { plan, verdicts, hasFinished, estimate } of results) {
    const worse = verdicts.filter(({ seen, leastReady }) => seen < leastReady);
    const details = { plan, history: historyOf(plan.namespace) };
    t.same([worse, hasFinished || estimate === undefined], [[], true], plan.namespace, details);
  }
});

t.test('most of the harm that is forecast happens', async (t) => {
  const verdicts = results.filter(({ hasFinished }) => hasFinished).flatMap((result) => result.verdicts);
  const withOutcome = (...outcomes) => verdicts.filter(({ outcome }) => outcomes.includes(outcome));
  const [safe, helped, harmed] = [withOutcome('safe'), withOutcome('protected'), withOutcome('down', 'belowFloor')];
  const exact = harmed.filter(({ seen, leastReady }) => seen === leastReady);
  t.comment(`${safe.length} safe, ${helped.length} protected, ${harmed.length} harmed (${exact.length} as forecast)`);
  t.ok(safe.length >= 3 && helped.length >= 8 && harmed.length >= 8, 'the pools are of every kind');
  t.ok(exact.length >= 0.6 * harmed.length);
});
