// Whether an installation works. It changes nothing: the ping is a dry run, for a pod that does not exist.
import { setTimeout as sleep } from 'node:timers/promises';
import { HEARTBEAT, heartbeatAgeIn, PING } from '../../eviction/inspect.js';
import { type Kube, pathOf } from '../../kube/client.js';
import { PODS } from '../../kube/resources.js';

/** Metacontroller calls the heartbeat hook every 3 seconds. */
const HEARTBEAT_TIMEOUT_MS = 12_000;
const MAX_SILENT_PINGS = 3;
const name = 'understudy-install-check';

export interface Health {
  /** Absent if the user may not send the ping. */
  isWorking?: boolean;
  message?: string;
}

export async function checkHealth(kube: Kube, namespace: string): Promise<Health> {
  const start = Date.now();
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { namespace, name, annotations: { [PING]: HEARTBEAT } },
  };
  const path = pathOf({ ...PODS, namespace, name, subresource: 'eviction' }, { dryRun: 'All' });

  for (let silentPings = 0; Date.now() < start + HEARTBEAT_TIMEOUT_MS; await sleep(250)) {
    const sentAt = Date.now();
    const { status, warning = '' } = await kube.transport({ method: 'POST', path, body });
    if (!warning.includes(PING)) {
      if (status === 403)
        return {
          message: `You may not evict pods in the namespace ${namespace}, so it is not known whether Understudy works.`,
        };
      silentPings++;
    }
    if (silentPings >= MAX_SILENT_PINGS) {
      const message =
        'The API server gets no answer from the eviction webhook. Check that the service runs, that the ' +
        'ValidatingWebhookConfiguration understudy-eviction exists, and that no firewall is in between.';
      return { isWorking: false, message };
    }
    // Only a heartbeat since we began shows that Metacontroller runs now.
    if (sentAt - (heartbeatAgeIn(warning) ?? Infinity) >= start) return { isWorking: true };
  }
  return {
    isWorking: false,
    message: "Metacontroller does not call the service's hooks. Check that it runs, and read its log.",
  };
}
