// Runs test files in the given order: `node --import tsx test/run.ts FILE...`. The tests and the programs that they
// start are bundled first, since loading modules takes longer than most tests do. `npx tap FILE` gives better stack traces.
import { readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import t from 'tap';

const files = process.argv.slice(2);
/** Node 24 warns of a library's deprecated calls unless they come from a folder of this name. */
const OUT = resolve(`.tap/node_modules/bundles/${process.pid}`);
const TIMEOUT_SECONDS = 900;
/** It fills two cores by itself, and holds the service to the API server's timeout. */
const ALONE = ['test/program/flood.test.ts'];

/** Lets a compiled module find the files that are next to its source. */
function keepLocation({ path }) {
  const contents = readFileSync(path, 'utf8')
    .replaceAll('import.meta.dirname', () => JSON.stringify(dirname(path)))
    .replaceAll('import.meta.url', () => JSON.stringify(pathToFileURL(path)));
  return { contents, loader: 'ts' };
}

const bundle = (options) =>
  build({
    bundle: true,
    splitting: true,
    format: 'esm',
    outExtension: { '.js': '.mjs' },
    platform: 'node',
    // A split bundle does not keep the order of imports, and the second of these must load before the third.
    external: ['tap', 'reflect-metadata', '@peculiar/x509'],
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    plugins: [{ name: 'sources', setup: (compiler) => compiler.onLoad({ filter: /\.ts$/ }, keepLocation) }],
    ...options,
  });

const children = [];
t.on('spawn', (test) => test.on('process', (child) => children.push(child)));
process.on('exit', () => {
  for (const child of children) child.kill();
  rmSync(OUT, { recursive: true, force: true });
});
// A signal would end the process with no exit event.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
await Promise.all([
  bundle({ entryPoints: [...files, 'test/rig/double/main.ts'], outbase: '.', outdir: OUT }),
  bundle({ entryPoints: ['dist/hooks/cli/main.js'], outdir: join(OUT, 'bin') }),
]);
const env = {
  ...process.env,
  TAP_TIMEOUT: String(TIMEOUT_SECONDS),
  // The cores are full, so a Go program's further threads and frequent collections would only cost time.
  GOMAXPROCS: '1',
  GOGC: '400',
  BUNDLED_BIN: join(OUT, 'bin/main.mjs'),
  BUNDLED_DOUBLE: join(OUT, 'test/rig/double/main.mjs'),
};

function spawn(file) {
  const options = { buffered: true, failSkip: true, timeout: TIMEOUT_SECONDS * 1000, env };
  // Through NODE_OPTIONS, tap would measure coverage in the test and in every program that it starts.
  const args = ['-u', 'NODE_OPTIONS', process.execPath, join(OUT, file.replace(/ts$/, 'mjs'))];
  return t.spawn('env', args, options, file);
}

t.setTimeout(0);
for (const file of files.filter((one) => ALONE.includes(one))) await spawn(file);
// A cluster test waits for some of its time. With more at once, calls run into the API server's timeouts.
t.jobs = availableParallelism() + 1;
for (const file of files.filter((one) => !ALONE.includes(one))) void spawn(file);
