// `make cluster`: the local cluster, with every feature, until Ctrl-C.
import { copyFileSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster } from './rig/cluster.js';
import { ROOT } from './rig/processes.js';
import { program } from './rig/programs.js';

const folder = join(ROOT, '.cluster');
const clean = () => rmSync(folder, { recursive: true, force: true });
clean();
process.on('exit', clean);

const cluster = await startCluster({ features: ['all'] });
for (const node of ['node-1', 'node-2', 'node-3']) await cluster.addNode(node);
await cluster.addNamespace('default');

// Renamed into place, so that whoever waits for the file never reads half of it.
mkdirSync(folder);
copyFileSync(cluster.kubeconfig, join(folder, 'next'));
renameSync(join(folder, 'next'), join(folder, 'kubeconfig'));
process.exitCode = 0;
console.log(`
  export KUBECONFIG=${join(folder, 'kubeconfig')}

  kubectl: ${await program('kubectl')}
  hooks:   ${cluster.service.url}
  logs:    ${cluster.directory}

Pods become Ready after 2 s and run nothing. Ctrl-C stops the cluster and deletes it.`);
