// Loading modules takes longer than most tests do, so the tests and the programs that they start are bundled.
import { build } from 'esbuild';

/** Takes esbuild's options. Each entry point becomes a `.mjs` file. */
export const bundle = (options) =>
  build({
    bundle: true,
    splitting: true,
    format: 'esm',
    outExtension: { '.js': '.mjs' },
    platform: 'node',
    // A split bundle does not keep the order of imports, and the first of these must load before the second.
    external: ['reflect-metadata', '@peculiar/x509', 'tap', 'esbuild'],
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.filename);" },
    ...options,
  });
