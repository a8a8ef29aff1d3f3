// The eviction webhook's latency, called as the API server calls it, beside a growing number of scalers.
import https from 'node:https';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as objects from '../support/objects.js';
import { setScene } from '../support/scene.js';
import { TUNED, untilSettled } from './contenders.js';
import { quantile, repeat } from './figures.js';

const CALLS = 300;

export async function measureWebhook(cluster, scalers) {
  // The budget is open, so no surge starts. Under so short a cooldown, most calls write their record again.
  const scene = await setScene(cluster, 'busy', { workload: { replicas: 2 }, scaler: { cooldownSeconds: 1 } });
  for (let index = 1; index < scalers; index++) {
    await cluster.apply(objects.budget('busy', `other-${index}`), objects.scaler('busy', `other-${index}`));
  }
  await untilSettled(TUNED, cluster, scalers);

  const { ADMISSION_PORT, ADMISSION_TOKEN, TLS_DIR } = cluster.service.settings;
  const agent = new https.Agent({ keepAlive: true, ca: readFileSync(join(TLS_DIR, 'ca.crt')) });
  const options = { agent, method: 'POST', headers: { 'content-type': 'application/json' } };
  const request = { uid: 'bench', namespace: 'busy', name: scene.own()[0].metadata.name, object: {} };
  async function call() {
    await sleep(10);
    const start = performance.now();
    const response = await new Promise((resolve, reject) => {
      const url = `https://127.0.0.1:${ADMISSION_PORT}/admit/${ADMISSION_TOKEN}/eviction`;
      https
        .request(url, options, resolve)
        .on('error', reject)
        .end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', request }));
    });
    if (!JSON.parse(await text(response)).response.allowed) throw new Error('the webhook refused');
    return performance.now() - start;
  }

  await repeat(call, 100);
  return repeat(async () => {
    const start = Date.now();
    const times = await repeat(call, CALLS);
    const calls = cluster.requests().filter(({ at }) => at >= start).length / CALLS;
    return { p99: quantile(times, 0.99), slowest: Math.max(...times), calls };
  });
}
