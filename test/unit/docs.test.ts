// The docs against the product.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { MODE_REASONS } from '../../hooks/eviction/surge/mode.js';
import { REASONS } from '../../hooks/eviction/model/problems.js';
import { ROOT, run } from '../rig/processes.js';
import { serve } from '../support/serve.js';
import { routeNames } from '../support/service.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

t.test('the curl lines give the answers that the text promises, after npm start', async (t) => {
  const service = await serve({ command: ['npm', 'start', '--ignore-scripts'] });
  t.teardown(() => void process.kill(service.pid));
  const lines = ['README.md', 'docs/debugging.md'].flatMap((page) => read(page).match(/^curl .*/gm));
  const answers = [];
  for (const line of lines)
    answers.push(JSON.parse((await run('sh', ['-c', line.replace(':8080', `:${service.port}`)])).stdout));

  const surge = { children: [{ kind: 'ReplicaSurge', spec: { baseline: 1, replicas: 2 } }], resyncAfterSeconds: 50 };
  t.match(answers, [
    surge,
    surge,
    { children: { length: 0 }, status: { lastEviction: { podName: 'web-5d4f8-x2x7q' } } },
    {
      relatedResources: [{ resource: 'poddisruptionbudgets' }, { resource: 'deployments' }, { resource: 'namespaces' }],
    },
  ]);
});

t.test('every reason, setting and route is documented', async (t) => {
  const settings = read('hooks/server/settings.ts').match(/(?<=\(\s*')[A-Z][A-Z_]+(?=')/g);
  const { hooks, webhooks } = routeNames();
  const text = read('docs/reference.md') + read('docs/surges.md');
  const names = [...REASONS, ...Object.keys(MODE_REASONS), ...settings, ...hooks, ...webhooks];
  t.same(
    names.filter((name) => !text.includes(`\`${name}\``)),
    [],
  );
});

t.test('every link leads somewhere', async (t) => {
  const anchorsOf = (path) =>
    read(path)
      .match(/^#+ .*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/^#+ |[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const path = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  t.same(broken, []);
});
