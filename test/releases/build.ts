// A release as it ran: its commit, built with the packages of its own lock file. It needs a full clone.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { ROOT, run } from '../rig/processes.js';
import { CACHE } from '../rig/programs.js';

const COMMITS = { '0.1.0': '7ab4299', '0.2.0': 'e463ffc' };

/** Gives the release's folder, which is built once and then kept. */
export async function buildRelease(version) {
  const folder = join(CACHE, `release-${COMMITS[version]}`);
  if (existsSync(folder)) return folder;

  console.error(`# building release ${version} into ${folder}`);
  mkdirSync(CACHE, { recursive: true });
  const cwd = mkdtempSync(`${folder}-`);
  try {
    for (const [command, ...args] of [
      ['git', '-C', ROOT, 'archive', `--output=${join(cwd, 'source.tar')}`, COMMITS[version]],
      ['tar', '-xf', 'source.tar'],
      ['make', 'build'],
    ]) {
      const { code, stdout, stderr } = await run(command, args, { cwd });
      if (code !== 0) throw new Error(`cannot build release ${version}: ${command} failed: ${stdout}${stderr}`);
    }
    // Another test file may have built it in the meantime.
    await rename(cwd, folder).catch((error) => {
      if (error.code !== 'ENOTEMPTY') throw error;
    });
    return folder;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
