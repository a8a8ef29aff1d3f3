import { join } from 'node:path';
import t from 'tap';
import { scratch } from '../rig/files.js';
import { freePort, start } from '../rig/processes.js';

t.test('no port is given twice, although no server has taken it yet', async (t) => {
  const ports = new Set();
  for (let count = 0; count < 500; count++) ports.add(await freePort());
  t.equal(ports.size, 500);
});

t.test('a wait for a process ends when it dies, even if the check never answers', async (t) => {
  const script = 'console.log("cannot listen"); process.exit(1)';
  const child = start(join(scratch(), 'child.log'), process.execPath, ['-e', script]);
  await t.rejects(
    child.until('an answer', () => new Promise(() => {})),
    /exited:\ncannot listen/,
  );
});
