import { once } from 'node:events';
import { readFileSync, statfsSync } from 'node:fs';
import { createServer } from 'node:net';
import t from 'tap';
import { newAddress, PROBE_MODULE, realProbe, spawnProbe } from './sidecars.js';

t.test('the probe reports what statfs says', async (t) => {
  const root = t.testdir({ data: {} });
  const { ip } = await realProbe(t, root, ['data', 'data']);
  const response = await fetch(`http://${ip}:1251/disk`);
  const report = await response.json();
  const { blocks, bsize } = statfsSync(root);
  t.strictSame([response.status, report.length], [200, 1]);
  t.hasStrict(report[0], { dir: `${root}/data`, pvc_name: 'data', all_bytes: blocks * bsize });
  t.ok(report[0].free_bytes > 0 && report[0].free_bytes < report[0].all_bytes);
  t.equal((await fetch(`http://${ip}:1251/other`)).status, 404);
});

t.test('zero figures are left out', async (t) => {
  const { ip } = await realProbe(t, '/', ['proc']);
  t.strictSame(await (await fetch(`http://${ip}:1251/disk`)).json(), [{ dir: '/proc', pvc_name: 'proc' }]);
});

t.test('a missing mount gives a 500 that still carries the good entries', async (t) => {
  const { ip } = await realProbe(t, t.testdir({ data: {} }), ['gone', 'data']);
  const response = await fetch(`http://${ip}:1251/disk`);
  t.equal(response.status, 500);
  t.match(await response.json(), [
    { pvc_name: 'gone', error: /ENOENT/ },
    { pvc_name: 'data', all_bytes: Number },
  ]);
});

t.test('SIGTERM ends it cleanly, even with a connection open, so that a Job can finish', async (t) => {
  const { ip, child } = await realProbe(t, t.testdir({ data: {} }), ['data']);
  await (await fetch(`http://${ip}:1251/disk`)).json();
  child.kill('SIGTERM');
  t.strictSame(await once(child, 'exit'), [0, null]);
});

t.test('it waits for a port that is taken, and does not exit', async (t) => {
  const ip = newAddress();
  const squatter = createServer().listen(1251, ip);
  await once(squatter, 'listening');
  const child = spawnProbe(t, { HOST: ip, MOUNT_DIR: t.testdir({ data: {} }), PVCS: 'data' });
  t.match(String(await once(child.stderr, 'data')), 'EADDRINUSE');
  squatter.close();
  await once(child.stdout, 'data');
  t.equal((await fetch(`http://${ip}:1251/disk`)).status, 200);
});

t.test('with no claims to report, it says what to set', async (t) => {
  const child = spawnProbe(t, { HOST: newAddress() });
  const [output, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  t.match(output.join(''), 'PVCS must name the claims');
  t.equal(code, 2);
});

t.test('it loads no package', async (t) => {
  const importsOf = (url) =>
    [...readFileSync(url, 'utf8').matchAll(/^import .*'(.+)';$/gm)].flatMap(([, name]) =>
      name.startsWith('.') ? importsOf(new URL(name, url)) : [name],
    );
  t.match(importsOf(new URL(PROBE_MODULE)).join(' '), /^(node:\S+ ?)+$/);
});
