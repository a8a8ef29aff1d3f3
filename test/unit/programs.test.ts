import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { scratch } from '../rig/files.js';
import { fromRelease } from '../rig/programs.js';

t.test('a released program is used only if it matches its checksum', async (t) => {
  const sum = createHash('sha256').update('program').digest('hex');
  const files = { '/good': 'program', '/tampered': 'another', '/sums': `${sum}  good\n${sum}  tampered\n` };
  const server = createServer(({ url }, response) => response.writeHead(files[url] ? 200 : 404).end(files[url]));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;
  const path = join(scratch(), 'bin', 'program');
  const install = (name) => fromRelease({ url: `${base}/${name}`, checksums: `${base}/sums` }, path);

  await t.rejects(install('tampered'), { message: /fails its checksum/ });
  await t.rejects(install('missing'), { message: /cannot download .*missing: Not Found/ });
  t.notOk(existsSync(path));
  await install('good');
  t.equal(readFileSync(path, 'utf8'), 'program');
});
