// The sync hook by itself, with no cluster.
import { connect } from 'node:net';
import { bigSyncRequest } from '../support/observations.js';
import { serve } from '../support/serve.js';
import { mebibytes, repeat, REPEATS } from './figures.js';

const CONNECTIONS = 4;
const ROUND_MS = 3000;
const BARE = { command: [process.execPath, '--import', 'tsx', 'test/bench/bare.ts'] };

/** Sends one prepared request over and over, so that the sender takes next to nothing from the two cores. */
async function send(port, pods, keepGoing, connections = 1) {
  const body = JSON.stringify(bigSyncRequest(pods));
  const head = `POST /eviction/sync?now=2026-01-01T12:00:00Z HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json`;
  const message = Buffer.from(`${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  const times = [];
  async function loop() {
    const socket = connect(port, '127.0.0.1');
    let start = performance.now();
    socket.write(message);
    for await (const answer of socket) {
      if (!answer.toString('latin1', 0, 12).endsWith('200')) throw new Error(answer.toString());
      if (!keepGoing(times.push(performance.now() - start))) return;
      start = performance.now();
      socket.write(message);
    }
  }
  await Promise.all(Array.from({ length: connections }, loop));
  return times;
}

/** Requests a second for a workload of `pods`, ours and the bare route's, in alternate rounds after one to warm up. */
export async function measureThroughput(pods) {
  const servers = [await serve(), await serve(BARE)];
  async function rate({ port }) {
    const end = Date.now() + ROUND_MS;
    return ((await send(port, pods, () => Date.now() < end, CONNECTIONS)).length * 1000) / ROUND_MS;
  }
  const rounds = (await repeat(async () => [await rate(servers[0]), await rate(servers[1])], REPEATS + 3)).slice(1);
  await Promise.all(servers.map((server) => server.stop()));
  return { ours: rounds.map(([ours]) => ours), bare: rounds.map(([, bare]) => bare) };
}

/** The time of a sync, and the peak memory of a fresh process over six of them, ours and the bare route's. */
export async function measureSize(pods) {
  async function once(options) {
    const server = await serve(options);
    const times = await send(server.port, pods, (count) => count < 6);
    const peak = mebibytes(server.pid, 'VmHWM');
    await server.stop();
    return { times: times.slice(1), peak };
  }
  return { ours: await repeat(() => once({})), bare: await repeat(() => once(BARE)) };
}
