// Child processes that log to files, and that never outlive the test.
import { execFile, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROOT = join(import.meta.dirname, '../..');
/** The built program, as it is released. */
export const DIST = join(ROOT, 'dist/hooks/cli/main.js');
/** The same, or the bundle that test/run.ts has made of it, which starts in a quarter of the time. */
export const BIN = process.env.BUNDLED_BIN ?? DIST;

/** Trades memory for CPU in a Go program. */
export const LESS_COLLECTING = { GOGC: '400' };

/** Each child, with the signal that it gets when this process exits. */
const running = new Map();
// First, so that nothing is still writing to a scratch folder when that is removed.
process.prependListener('exit', () => running.forEach((signal, child) => child.kill(signal)));
// A signal would end the process with no exit event. tap sends SIGALRM when a test has run out of time.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGALRM']) {
  process.on(signal, () => setImmediate(() => process.exit(process.exitCode ?? 128 + constants.signals[signal])));
}

/** The test's own loader is not for its children. */
const environment = (env) => ({ ...process.env, NODE_OPTIONS: '', ...env });

export function track(child, signal = 'SIGKILL') {
  running.set(child, signal);
  return child.once('exit', () => running.delete(child));
}

export function start(logPath, command, args, env = {}) {
  const log = openSync(logPath, 'a');
  // In a group of its own, so that Ctrl-C reaches only us, and we stop things in order.
  const child = track(
    spawn(command, args, { stdio: ['ignore', log, log], env: environment(env), cwd: ROOT, detached: true }),
  );
  closeSync(log);
  const exited = once(child, 'exit').catch((error) => [error.message]);
  let hasExited = false;
  exited.then(() => (hasExited = true));
  const handle = {
    pid: child.pid,
    log: () => readFileSync(logPath, 'utf8'),
    /** Gives the exit code. */
    async stop(signal = 'SIGKILL') {
      child.kill(signal);
      return (await exited)[0];
    },
    /** Waits for `check`, but gives up at once, with the log's end, if the process has died. */
    async until(what, check, seconds = 120) {
      const result = await until(what, () => Promise.race([exited, check()]), seconds);
      if (hasExited) throw new Error(`${command} exited:\n${handle.log().slice(-2000)}`);
      return result;
    },
  };
  return handle;
}

/** Runs a command to its end. A failure is a result, not an exception. */
export function run(command, args, { input = '', env = {}, ...options } = {}) {
  return new Promise((resolve) => {
    const settings = { cwd: ROOT, env: environment(env), maxBuffer: 2 ** 28, ...options };
    const child = execFile(command, args, settings, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? 1) : 0, stdout, stderr }),
    );
    track(child)
      .stdin.on('error', () => {})
      .end(input);
  });
}

/** Runs a command to its end, and throws if it fails. */
export async function mustRun(command, args, options) {
  const { code, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} failed (${code}):\n${stderr.slice(-2000)}`);
}

/** Polls until `check` gives something truthy, and gives that. Errors count as "not yet". */
export async function until(what, check, seconds = 60) {
  const deadline = Date.now() + seconds * 1000;
  for (let failure = '', pauseMs = 50; ; await sleep((pauseMs = Math.min(1.5 * pauseMs, 400)))) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      failure = `: ${error.message}`;
    }
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}${failure}`);
  }
}

/**
 * From below the ephemeral range, so that no outgoing connection takes the port before its server does. This process keeps
 * the UDP port of that number, so that no test is given the port again before its server starts, or while it is stopped.
 */
export async function freePort() {
  const isListening = (socket) => once(socket, 'listening').catch(() => false);
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 12_000);
    const claim = createSocket('udp4').unref().bind(port, '127.0.0.1');
    const server = (await isListening(claim)) && createServer().listen(port, '127.0.0.1');
    if (server && (await isListening(server))) return new Promise((resolve) => server.close(() => resolve(port)));
    claim.close();
  }
}
