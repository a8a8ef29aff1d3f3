// `understudy operator`. It checks the installation again and again, and reports the result as its pod's readiness.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseBoolean } from '../kube/boolean.js';
import { connect, type Connection } from '../kube/connect.js';
import { readSettings } from '../server/settings.js';
import { report } from '../cli/terminal.js';
import { CleanupAccount } from './cleanup-account.js';
import { Reconciler } from './reconcile.js';
import { cleanUpIfRemoved } from './removal.js';

export interface OperatorOptions extends Connection {
  namespace?: string;
  interval: number;
}

/** After a failure, and during a rollout, this many checks come a second apart. */
const QUICK_CHECKS = 60;

export async function operator(options: OperatorOptions): Promise<void> {
  const { host, port } = readSettings(process.env);
  const flag = (name: string) => parseBoolean(process.env[name], name) ?? false;
  const creates = { tokens: flag('CREATE_TOKENS'), certificate: flag('CREATE_CERTIFICATE') };
  const connection = await connect(options);
  const { kube } = connection;
  const namespace = options.namespace ?? connection.namespace;
  const account = new CleanupAccount(kube, namespace);
  const reconciler = new Reconciler(kube, namespace, creates);

  let isReady = false;
  let isStopping = false;
  const server = createServer((_request, response) => response.writeHead(isReady ? 200 : 503).end());
  // With no host, Node listens on `::`, or on 0.0.0.0 where IPv6 is off.
  await once(server.listen(port, host === '::' ? undefined : host), 'listening');

  async function checkUntilStopped() {
    let lastState = '';
    let unsettledChecks = 0;
    while (!isStopping) {
      let state = 'ready';
      let isSettled = false;
      try {
        await account.renew();
        isSettled = await reconciler.reconcile();
      } catch (error) {
        state = `not ready: ${(error as Error).message}`;
      }
      isReady = state === 'ready';
      if (state !== lastState) report(state);
      lastState = state;
      unsettledChecks = isSettled ? 0 : unsettledChecks + 1;
      const isQuick = !isSettled && unsettledChecks <= QUICK_CHECKS;
      await sleep(1000 * (isQuick ? 1 : Math.max(options.interval, 1)));
    }
  }

  const signalled = new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
  void checkUntilStopped();
  await signalled;
  isStopping = true;
  // A check that is still running is not waited for, because after a removal every second counts.
  await cleanUpIfRemoved(account.kube ?? kube, namespace);
  process.exit(0);
}
