import { collectDefaultMetrics } from 'prom-client';
import { features } from '../features.js';
import { connect, type Connection } from '../kube/connect.js';
import { listen } from '../server/listen.js';
import { buildService } from '../server/service.js';
import { readSettings } from '../server/settings.js';

export async function serve(connection: Connection): Promise<void> {
  const settings = readSettings(process.env);
  // With no token, no route can reach a cluster, so none is looked for.
  const kube = settings.hookToken || settings.admissionToken ? (await connect(connection)).kube : undefined;
  const service = buildService(features, { settings, kube, clock: Date.now });
  collectDefaultMetrics({ register: service.registry });

  const signalled = new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
  const stop = await listen(service, settings);
  await signalled;
  await stop();
}
