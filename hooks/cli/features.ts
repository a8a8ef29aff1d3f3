import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './package.js';

// The folders of manifests/ that an installation applies.
export const ALWAYS = ['core', 'eviction'];
export const OPTIONAL = ['volumes', 'resources', 'crashloop'].filter((name) =>
  existsSync(join(ROOT, 'manifests', name, 'kustomization.yaml')),
);
