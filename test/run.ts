// Runs test files in the given order: `node --import tsx test/run.ts FILE...`. `npx tap FILE` gives better stack traces.
import { readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import t from 'tap';
import { bundle } from './rig/bundle.js';
import { DIST, LESS_COLLECTING, track } from './rig/processes.js';

const files = process.argv.slice(2);
/** Node 24 warns of a library's deprecated calls unless they come from a folder of this name. */
const OUT = resolve(`.tap/node_modules/bundles/${process.pid}`);
const TIMEOUT_SECONDS = 900;
/** It fills two cores by itself, and holds the service to the API server's timeout. */
const ALONE = ['test/program/flood.test.ts'];
/** These wait for most of their time, so one of them runs beside the others. */
const LIGHT = ['outages', 'operations', 'optional'].map((name) => `test/cluster/${name}.test.ts`);

/** Lets a compiled module find the files that are next to its source. */
function keepLocation({ path }) {
  const contents = readFileSync(path, 'utf8')
    .replaceAll('import.meta.dirname', () => JSON.stringify(dirname(path)))
    .replaceAll('import.meta.url', () => JSON.stringify(pathToFileURL(path)));
  return { contents, loader: 'ts' };
}

const plugins = [{ name: 'sources', setup: (compiler) => compiler.onLoad({ filter: /\.ts$/ }, keepLocation) }];

// A test that gets SIGTERM stops its own processes.
t.on('spawn', (test) => test.on('process', (child) => track(child, 'SIGTERM')));
process.on('exit', () => rmSync(OUT, { recursive: true, force: true }));
await Promise.all([
  bundle({ entryPoints: [...files, 'test/rig/double/main.ts'], outbase: '.', outdir: OUT, plugins }),
  bundle({ entryPoints: [DIST], outdir: join(OUT, 'bin') }),
]);
const env = {
  ...process.env,
  TAP_TIMEOUT: String(TIMEOUT_SECONDS),
  // The cores are full, so a Go program's further threads would only cost time.
  GOMAXPROCS: '1',
  ...LESS_COLLECTING,
  BUNDLED_BIN: join(OUT, 'bin/main.mjs'),
  BUNDLED_DOUBLE: join(OUT, 'test/rig/double/main.mjs'),
};

/** Resolves when the file's process has ended. Its results are printed after those of the files that started earlier. */
function spawn(file) {
  const options = { buffered: true, failSkip: true, timeout: TIMEOUT_SECONDS * 1000, env };
  // Through NODE_OPTIONS, tap would measure coverage in the test and in every program that it starts.
  const args = ['-u', 'NODE_OPTIONS', process.execPath, join(OUT, file.replace(/ts$/, 'mjs'))];
  return t.spawn('env', args, options, file);
}

t.setTimeout(0);
t.jobs = files.length;
t.plan(files.length);
for (const file of files.filter((one) => ALONE.includes(one))) await spawn(file);
// Every cluster test waits for some of its time. With more at once, calls run into the API server's timeouts.
const [inTurn, lightInTurn] = [pLimit(availableParallelism() + 1), pLimit(1)];
for (const file of files.filter((one) => !ALONE.includes(one)))
  void (LIGHT.includes(file) ? lightInTurn : inTurn)(spawn, file);
