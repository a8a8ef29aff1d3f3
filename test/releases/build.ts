// The last release: its commit, with the packages of its own lock file. It needs a full clone.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { bundle } from '../rig/bundle.js';
import { mustRun, ROOT } from '../rig/processes.js';
import { CACHE } from '../rig/programs.js';

const COMMIT = 'ddec60f';

/** Gives the release's manifests and its command. It is built once, and then kept. */
export async function buildLastRelease() {
  const folder = join(CACHE, `bundled-${COMMIT}`);
  if (!existsSync(folder)) await build(folder);
  return { manifests: join(folder, 'manifests'), command: join(folder, 'dist/main.mjs') };
}

async function build(folder) {
  console.error(`# building the last release into ${folder}`);
  mkdirSync(CACHE, { recursive: true });
  const cwd = mkdtempSync(`${folder}-`);
  try {
    await mustRun('git', ['-C', ROOT, 'archive', `--output=${join(cwd, 'source.tar')}`, COMMIT]);
    await mustRun('tar', ['-xf', 'source.tar'], { cwd });
    await mustRun('npm', ['ci', '--omit=dev', '--ignore-scripts', '--prefer-offline', '--no-audit'], { cwd });
    await bundle({ entryPoints: [join(cwd, 'hooks/cli/main.ts')], outdir: join(cwd, 'dist') });
    // Another run may have built it in the meantime.
    await rename(cwd, folder).catch((error) => {
      if (error.code !== 'ENOTEMPTY') throw error;
    });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
