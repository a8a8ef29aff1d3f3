// The routes of the main job. manifests/eviction/ points Metacontroller and the API server at them.
import { Scalable, Scaler, SyncRequest } from '../../schemas/eviction.js';
import { DraftPod, Eviction, KubeObject, Node, Pod, Workload } from '../../schemas/kubernetes.js';
import { CustomizeRequest, DecoratorRequest } from '../../schemas/metacontroller.js';
import type { Feature } from '../server/feature.js';
import { syncNode } from './cordon/sync.js';
import { ENTRIES, optionsOf, verdictAt } from './gate/entries.js';
import { Gate } from './gate/webhook.js';
import { SharedReads } from './live/shared-reads.js';
import { evictionMetrics } from './metrics.js';
import { customize } from './model/customize.js';
import { migrate, migratePod } from './model/migrate.js';
import { answerPing, PING } from './ping.js';
import { awaitAdoption } from './pods/binding.js';
import { addStopDelay } from './pods/stop-delay.js';
import { handOver } from './release/hand-over.js';
import { admitReplicas } from './release/replicas.js';
import { syncRelease } from './release/sync.js';
import { FloorRequest, generateForFloor, noteServedBy, reportBadFloor } from './scalers/floor.js';
import { NamedBudget, optIn, OptInRequest } from './scalers/opt-in.js';
import { relateGenerated } from './scalers/scaler.js';
import { takeOver } from './scalers/takeover.js';
import { reportSync } from './surge/effects.js';
import { decide } from './surge/policy.js';
import { relateSurge, ReplicasRequest, requestReplicas } from './surge/replicas/apply.js';

export const eviction: Feature = (host) => {
  const { settings, clock } = host;
  const metrics = evictionMetrics(host);
  const shared = new SharedReads(clock, settings);
  const gate = new Gate(shared, metrics, clock);

  // Let `understudy check` and an alert see that Metacontroller runs.
  let heartbeatAt: number | undefined;
  host.pureHook(
    '/eviction/heartbeat/sync',
    DecoratorRequest(KubeObject, {}, {}),
    () => ({}),
    (_request, _response, { now }) => {
      heartbeatAt = now;
    },
  );

  // Notice that pods are asked to leave, and hold those that must wait.
  for (const entry of ENTRIES) {
    host.webhook(
      entry === 'any' ? 'eviction' : `eviction/${entry}`,
      Eviction,
      async (request, call) => {
        const ping = request.object.metadata?.annotations?.[PING];
        if (ping) return answerPing(ping, entry, heartbeatAt && Math.max(0, Math.round(call.now - heartbeatAt)));
        const { outcome, denial } = await gate.review(request, call);
        metrics.attempt({ outcome });
        return verdictAt(entry, request.object, denial);
      },
      optionsOf(entry),
    );
  }
  host.clusterHook('/eviction/nodes/sync', DecoratorRequest(Node, {}, {}), ({ object }, call) =>
    syncNode(object, settings, shared, call),
  );

  // Let a pod go on serving while it leaves its Service, and keep a replacement that is not needed from starting.
  host.webhook('stop-delay', DraftPod, (request, call) => addStopDelay(request, shared, call));
  host.webhook('binding', KubeObject, (request, call) => awaitAdoption(request, shared, clock, call));

  // Decide which pods to add.
  host.pureHook('/eviction/customize', CustomizeRequest(Scaler), ({ parent }, { now }) =>
    customize(migrate(parent), now),
  );
  host.pureHook(
    '/eviction/sync',
    SyncRequest,
    (request, { now }) => decide(request, now, settings),
    (request, { status }, call) => reportSync(request, status, { defaults: settings, metrics }, call),
  );

  // Raise and restore a workload's replicas.
  host.pureHook('/eviction/replicas/customize', CustomizeRequest(Scalable), ({ parent }) => relateSurge(parent));
  host.pureHook('/eviction/replicas/sync', ReplicasRequest, (request, { now }) => requestReplicas(request, now));
  host.webhook('replicas', Workload, (request, call) => admitReplicas(request, settings, call));

  // Give stand-ins back, wake a surge that is overdue, and notice when a generated scaler becomes the user's.
  host.clusterHook('/eviction/release/sync', DecoratorRequest(Scaler, {}, {}), async ({ object }, call) => {
    await takeOver(object, call.kube);
    return syncRelease(migrate(object), shared, call);
  });
  host.pureHook('/eviction/hand-over/sync', DecoratorRequest(Pod, {}, {}), ({ object }) =>
    handOver(migratePod(object)),
  );

  // Generate scalers for budgets that opt in, and for workloads that have a floor.
  host.pureHook('/eviction/opt-in/customize', CustomizeRequest(NamedBudget), ({ parent }) => relateGenerated(parent));
  host.pureHook('/eviction/opt-in/sync', OptInRequest, (request) => optIn(request, settings));
  host.pureHook('/eviction/floor/customize', CustomizeRequest(Scalable), ({ parent }) => relateGenerated(parent));
  host.pureHook(
    '/eviction/floor/sync',
    FloorRequest,
    (request, { now }) => generateForFloor(request, settings, now),
    async (request, _response, call) => {
      await reportBadFloor(request, call);
      await noteServedBy(request, shared, call);
    },
  );
};
