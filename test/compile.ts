// Compiles test files for tap, each into one file: `node --import tsx test/compile.ts FOLDER FILE...`.
// tap passes every module through its loaders, which for the libraries' many modules takes longer than most tests do.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const [outdir, ...entryPoints] = process.argv.slice(2);

/** Lets a compiled module find the files that are next to its source. */
function keepLocation({ path }) {
  const contents = readFileSync(path, 'utf8')
    .replaceAll('import.meta.dirname', () => JSON.stringify(dirname(path)))
    .replaceAll('import.meta.url', () => JSON.stringify(pathToFileURL(path)));
  return { contents, loader: 'ts' };
}

/** Node reads a source map whole when it starts, and the libraries would be most of it. */
function withoutSourceMap({ path }) {
  const emptyMap = btoa('{"version":3,"sources":[""],"mappings":"A"}');
  return { contents: `${readFileSync(path, 'utf8')}\n//# sourceMappingURL=data:application/json;base64,${emptyMap}` };
}

function setup(compiler) {
  compiler.onLoad({ filter: /\.ts$/ }, keepLocation);
  compiler.onLoad({ filter: /node_modules.*\.[cm]?js$/ }, withoutSourceMap);
}

await build({
  entryPoints,
  outbase: 'test',
  outdir,
  bundle: true,
  format: 'esm',
  platform: 'node',
  sourcemap: true,
  sourcesContent: false,
  external: ['tap', '@kubernetes/client-node'],
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  plugins: [{ name: 'sources', setup }],
});
