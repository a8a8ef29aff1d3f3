// The API server keeps its connections to a replica, also after the Service has dropped that replica.
import { ANNOTATIONS, PING } from '../../hooks/eviction/inspect.js';
import { webhook } from '../../hooks/installation/ready.js';
import { pathOf } from '../../hooks/kube/client.js';
import { PODS } from '../../hooks/kube/resources.js';
import { until } from '../rig/cluster.js';
import { WHEN_TOLD } from '../rig/kubelet.js';
import { HELD, keepEvicting } from '../support/drainer.js';
import { othersUpTo, setScene } from '../support/scene.js';

export default async function (t, cluster) {
  // A standby may become the primary. Over a connection that had stayed open, two entries would then reach one replica.
  t.test('no connection to a standby stays open', async (t) => {
    const { kube, service } = cluster;
    const [, standby] = service.replicas;
    const open = () => [...standby.clients].filter(({ localPort }) => localPort === service.rolePorts.standby).length;
    const untilClosed = () => until('the connections to close', () => open() === 0, 20);
    t.equal(await webhook(kube, 'understudy'), undefined);
    await t.resolves(untilClosed(), "after the operator's check");

    const metadata = { namespace: 'understudy', name: 'none', annotations: { [PING]: 'true' } };
    const path = pathOf({ ...PODS, ...metadata, subresource: 'eviction' }, { dryRun: 'All', timeout: '2s' });
    process.kill(standby.process.pid, 'SIGSTOP');
    await kube.transport({ method: 'POST', path, body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata } });
    t.ok(open() > 0, 'the API server goes on connecting for a call that has been given up');
    process.kill(standby.process.pid, 'SIGCONT');
    await t.resolves(untilClosed(), 'after that call');
  });

  t.test(
    'a call that is on its way as a replica closes its idle connections is held by the other replica',
    async (t) => {
      const [leaving, staying] = cluster.service.replicas;
      await staying.stop();
      const scene = await setScene(cluster, 'crossing', {
        budget: null,
        scaler: null,
        annotations: { [ANNOTATIONS.minAvailable]: '1' },
        others: othersUpTo(5),
        timing: { startSeconds: WHEN_TOLD },
      });
      await scene.untilScalers();
      const drain = keepEvicting(cluster, scene.own());
      await drain.untilAnswered(2);
      await staying.start();

      leaving.endpoint.until = Date.now();
      // From now on, what the API server sends on these does not arrive.
      const open = [...leaving.clients].filter(({ localPort }) => localPort === cluster.service.rolePorts.primary);
      for (const connection of open) connection.unpipe();
      await until('a call on its way', () => open.some(({ readableLength }) => readableLength > 0));
      t.equal(await leaving.stop('SIGTERM'), 0);

      await drain.untilAnswered(2);
      t.same(drain.gone(), []);
      t.match(drain.latest(), Array(5).fill(HELD));
    },
  );
}
