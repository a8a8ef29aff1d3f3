// Drains pools, and compares both the forecast of `check` and the figures of `report` with what a watch of this test's
// own has seen. SEED=100 gives other random pools.
import { spawn } from 'node:child_process';
import { on } from 'node:events';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { predictDrain } from '../../hooks/cli/check.js';
import { MUTATING } from '../../hooks/cli/webhooks.js';
import { PODS } from '../../hooks/kube/resources.js';
import { BIN } from '../rig/processes.js';
import { buildPool, randomPool } from '../support/random-pools.js';
import { setScene } from '../support/scene.js';

const ONE = { minAvailable: 1 };
const MEMBERS = { kind: 'StatefulSet', replicas: 3, floor: 'auto', isApart: true };
const WRITTEN = [
  {
    namespace: 'ample',
    spares: 1,
    workloads: [
      { name: 'auto', replicas: 2, floor: 'auto', holdSeconds: 5, expected: 'protected' },
      { name: 'bare', expected: 'down' },
      { name: 'budget', budget: ONE, expected: 'protected' },
      { name: 'crashing', budget: ONE, trouble: 'crashing', expected: 'blocked' },
      {
        name: 'let-go',
        budget: { ...ONE, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
        trouble: 'crashing',
        expected: 'safe',
      },
    ],
  },
  {
    namespace: 'observed',
    nodes: 2,
    spares: 1,
    isObserved: true,
    workloads: [
      { name: 'pair', replicas: 2, floor: 'auto', isApart: true, expected: 'belowFloor' },
      { name: 'strict', replicas: 2, budget: { minAvailable: 2 }, isApart: true, expected: 'blocked' },
    ],
  },
  {
    namespace: 'no-room',
    limitSeconds: 2,
    workloads: [
      { name: 'floor', floor: 'auto', expected: 'down' },
      { name: 'budget', budget: ONE, expected: 'blocked' },
    ],
  },
  {
    namespace: 'quota',
    spares: 1,
    limitSeconds: 2,
    hasFullQuota: true,
    workloads: [{ name: 'web', floor: 'auto', expected: 'down' }],
  },
  {
    namespace: 'reboots',
    nodes: 3,
    drain: { size: 3, replace: 'after' },
    workloads: [{ name: 'db', ...MEMBERS, expected: 'protected' }],
  },
  {
    namespace: 'next-node',
    nodes: 3,
    spares: 1,
    workloads: [{ name: 'db', ...MEMBERS, trouble: 'starting', expected: 'protected' }],
  },
];

export default async function (t, cluster) {
  /** By namespace: called at each change of a pod. */
  const listeners = new Map();
  const pods = await cluster.watch(PODS, (pod, before) => listeners.get((pod ?? before).metadata.namespace)?.());

  const plans = [
    ...WRITTEN,
    ...Array.from({ length: 8 }, (_, index) => randomPool(Number(process.env.SEED ?? 0) + index)),
  ];
  const pools = await Promise.all(plans.map((plan) => buildPool(cluster, pods, plan)));
  const forecasts = await Promise.all(pools.map(({ question }) => predictDrain(cluster.kube, undefined, question)));

  const reporter = spawn(process.execPath, [
    BIN,
    `--kubeconfig=${cluster.kubeconfig}`,
    'report',
    '-ojson',
    '--settle=0',
    '--',
    'cat',
  ]);
  t.teardown(() => reporter.kill());
  for await (const [line] of on(createInterface(reporter.stderr), 'line')) if (line.startsWith('Watching')) break;

  await Promise.all(
    pools.map((pool, index) => {
      const { workloads } = forecasts[index];
      const look = () =>
        workloads.forEach((one) => (one.seen = Math.min(one.seen ?? Infinity, pool.readyOf(one.workload))));
      look();
      listeners.set(plans[index].namespace, look);
      return pool.drain(workloads.filter(({ outcome }) => outcome === 'blocked').map(({ workload }) => workload));
    }),
  );
  const stuck = await Promise.all(pools.map((pool) => pool.stuck()));
  reporter.stdin.end();
  const report = await json(reporter.stdout);

  t.test('each workload is blocked, or falls to exactly as many Ready pods, as was forecast', async (t) => {
    for (const [index, plan] of plans.entries()) {
      const { workloads } = forecasts[index];
      const resultOf = ({ outcome, leastReady }) => (outcome === 'blocked' ? outcome : leastReady);
      const happened = workloads.map(({ workload, seen }) => (stuck[index].includes(workload) ? 'blocked' : seen));
      t.same(workloads.map(resultOf), happened, plan.namespace, { plan, workloads });
      if (plan.isObserved)
        t.same(
          workloads.map(({ without }) => resultOf(without)),
          happened,
          'as without Understudy',
        );
    }
  });

  t.test('the written pools have each outcome where it belongs', async (t) => {
    for (const [index, { namespace, workloads }] of WRITTEN.entries()) {
      t.same(
        Object.fromEntries(
          forecasts[index].workloads.map(({ workload, outcome }) => [workload.split('/')[1], outcome]),
        ),
        Object.fromEntries(workloads.map(({ name, expected }) => [name, expected])),
        namespace,
      );
    }
  });

  t.test('the report has the same fewest pods for each workload that moved, and times the holds', async (t) => {
    const rowOf = (namespace, workload) =>
      report.workloads.find((row) => row.namespace === namespace && row.workload === workload);
    const moved = forecasts.flatMap(({ workloads }) => workloads).filter(({ outcome }) => outcome !== 'blocked');
    t.same(
      moved.map(({ namespace, workload }) => [namespace, workload, rowOf(namespace, workload)?.leastAvailable]),
      moved.map(({ namespace, workload, seen }) => [namespace, workload, seen]),
    );
    t.match(report, { isComplete: true, gaps: { length: 0 } });
    t.match(rowOf('ample', 'Deployment/auto'), { outcome: 'up', floor: 2, isFloorAssumed: false, movedPods: 2 });
    t.match(rowOf('observed', 'Deployment/pair'), { outcome: 'belowFloor', longestHoldSeconds: 0 });
    t.ok(rowOf('ample', 'Deployment/auto').longestHoldSeconds > 0);
    t.ok(rowOf('no-room', 'Deployment/budget').longestHoldSeconds > 0);
  });

  t.test(
    'status names the way out for a crash-looping pod, and the extra pods of a cordon with no drain',
    async (t) => {
      // The nodes that earlier tests have left cordoned count against MAX_SURGE_AHEAD_PODS.
      t.match(await cluster.kubectl('uncordon', '--selector=pool!=ample'), { code: 0 });
      const scene = await setScene(cluster, 'cordoned', { budget: null, scaler: { minAvailable: 'auto' } });
      await scene.kubectl('cordon', scene.node);
      await scene.untilReason('Surging');
      const { stdout } = await cluster.understudy('status');
      t.match(stdout, /ample +crashing-.* Blocked .*unhealthyPodEvictionPolicy: AlwaysAllow/);
      t.match(stdout, /No eviction waits for these extra pods:[^]*\ncordoned +web +1 +StandIn +\S+ +cordoned-1\n/);
    },
  );

  t.test('check --strict fails for a webhook that sees evictions before ours', async (t) => {
    const { node } = await setScene(cluster, 'gated', { budget: null, scaler: { minAvailable: 'auto' } });
    const check = () => cluster.understudy('check', '--strict', node);
    t.match(await check(), {
      code: 0,
      stdout: /will go down +protected[^]*Without Understudy: 1 down. With it: 1 protected/,
    });
    const webhook = {
      name: 'drain.example.com',
      rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods/eviction'] }],
      // So it is never called.
      namespaceSelector: { matchLabels: { graceful: 'true' } },
      clientConfig: { url: 'https://127.0.0.1/' },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    };
    await cluster.kube.create(MUTATING, { metadata: { name: '0-graceful' }, webhooks: [webhook] });
    t.match(await check(), { code: 1, stderr: /webhook drain.example.com .* 0-graceful/ });
  });

  t.test('status says first that the service is down', async (t) => {
    await cluster.service.stop();
    t.match(await cluster.understudy('status'), { code: 0, stdout: /^Understudy is not working: .*eviction webhook/ });
  });
}
