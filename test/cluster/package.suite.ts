// The ways in which the program leaves the checkout. These need the npm registry. install.test.ts runs them.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../../hooks/installation/package.js';
import { scratch } from '../rig/files.js';
import { ROOT, run } from '../rig/processes.js';
import { program } from '../rig/programs.js';
import { helm, IMAGE } from '../support/renders.js';
import { serve } from '../support/serve.js';

const directory = scratch();

async function sh(cwd, script) {
  const { code, stdout, stderr } = await run('sh', ['-ec', script], {
    cwd,
    env: { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' },
  });
  if (code !== 0) throw new Error(`${script}: ${stderr}${stdout}`);
  return stdout;
}

function folder(name) {
  mkdirSync(join(directory, name), { recursive: true });
  return join(directory, name);
}

/** The working tree as a fresh clone would have it. */
const source = folder('source');
for (const name of readdirSync(ROOT)) {
  if (!['.git', '.tap', '.cluster', 'node_modules', 'dist', 'release'].includes(name))
    cpSync(join(ROOT, name), join(source, name), { recursive: true });
}
// To save time, the copy has no development package but the compiler, and `make lint` checks its types.
const { devDependencies } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
const unused = Object.keys(devDependencies).filter((name) => name !== 'typescript');
await sh(source, `npm uninstall --package-lock-only --ignore-scripts ${unused.join(' ')}`);
const config = JSON.parse(readFileSync(join(source, 'tsconfig.json'), 'utf8'));
Object.assign(config.compilerOptions, { noCheck: true, noResolve: true });
writeFileSync(join(source, 'tsconfig.json'), JSON.stringify(config));
await sh(source, 'git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test');

async function works(t, ...command) {
  const { stdout } = await run(command[0], [...command.slice(1), 'install', '--dry-run', '--features=all'], {
    cwd: directory,
  });
  t.match(stdout, 'kind: CompositeController');
  const service = await serve({ command: [...command, 'serve'] });
  t.equal((await fetch(`${service.url}/readyz`)).status, 200);
  t.equal(await service.stop('SIGTERM'), 0);
}

// One project for both, so that the dependencies are installed once.
async function testNpm(t, cluster) {
  const project = folder('project');
  const command = join(project, 'node_modules/.bin/understudy');

  await t.test('from a git URL', async (t) => {
    await sh(project, `npm init -y && npm install git+file://${source}`);
    await works(t, command);
  });

  await t.test('from the archives of make release', async (t) => {
    // The packages are the checkout's own, so make must not install them again.
    const make = `make --assume-old=node_modules/.package-lock.json release HELM="${await program('helm')}"`;
    await sh(source, `ln -s "${join(ROOT, 'node_modules')}" node_modules && ${make} && rm node_modules`);
    const archive = (kind) => join(source, 'release', kind, `understudy-${VERSION}.tgz`);
    await sh(project, `rm -r node_modules/understudy && npm install ${archive('npm')}`);
    t.match(readFileSync(join(project, 'package.json'), 'utf8'), '.tgz');
    await works(t, command);

    const understudy = (...args) => run(command, [`--kubeconfig=${cluster.kubeconfig}`, ...args]);
    const imageIn = async (namespace) =>
      (await cluster.kubectl('get', '-n', namespace, 'deployment/understudy', '-o=jsonpath={..image}')).stdout;
    t.equal((await understudy('--version')).stdout.trim(), VERSION);
    t.match(await understudy('install', '--image=u:1', '--no-wait'), { code: 0 });
    t.equal(await imageIn('understudy'), 'u:1');
    t.match(await understudy('uninstall'), { code: 0 });

    const args = ['install', 'understudy', archive('chart'), '--namespace=packed', '--create-namespace'];
    t.match(await helm(args, { crds: { install: false } }, cluster.kubeconfig), { code: 0 });
    t.equal(await imageIn('packed'), `${IMAGE}:${VERSION}`);
    t.match(
      await helm(['uninstall', 'understudy', '--namespace=packed', '--no-hooks'], undefined, cluster.kubeconfig),
      { code: 0 },
    );
  });
}

async function testDockerfile(t) {
  const stages = [];
  let workdir, user, entrypoint;
  const inStage = (stage, ...path) => join(directory, `stage-${stage}`, ...path);
  for (const line of readFileSync(join(ROOT, 'Dockerfile'), 'utf8').split('\n')) {
    const [instruction, ...words] = line.split(' ');
    if (instruction === 'FROM') stages.push(words[2]);
    if (instruction === 'WORKDIR') workdir = folder(`stage-${stages.length}${words[0]}`);
    if (instruction === 'RUN') await sh(workdir, words.join(' '));
    if (instruction === 'USER') user = words[0];
    if (instruction === 'ENTRYPOINT') entrypoint = JSON.parse(words.join(' '));
    if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=') ? inStage(stages.indexOf(words.shift().slice(7)) + 1) : source;
      await sh(
        workdir,
        `cp -R ${words
          .slice(0, -1)
          .map((path) => join(from, path))
          .join(' ')} ${words.at(-1)}`,
      );
    }
  }
  t.match(user, /^[1-9]\d*:/, 'a numeric user, which runAsNonRoot can verify');
  t.same(
    readdirSync(join(workdir, 'node_modules')).filter((name) => name in devDependencies),
    [],
  );
  await works(t, entrypoint[0], inStage(stages.length, entrypoint.at(-1)));
}

/** The cluster must have Metacontroller's CRDs, and no installation. It is left with none. */
export function testPackages(t, cluster) {
  t.test('the packages', { jobs: 2 }, async (t) => {
    t.test('it works when installed with npm', (t) => testNpm(t, cluster));
    t.test("the Dockerfile's steps give a working program, with no development package", testDockerfile);
  });
}
