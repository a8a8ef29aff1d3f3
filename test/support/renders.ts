// The objects that Helm and kustomize make of manifests/.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fromYaml, toYaml } from '../../hooks/kube/yaml.js';
import { scratch } from '../rig/files.js';
import { ROOT, run } from '../rig/processes.js';
import { program } from '../rig/programs.js';

export const MANIFESTS = join(ROOT, 'manifests');
export const IMAGE = 'example.com/u';
export const TOKENS = { HOOK_TOKEN: 'a1'.repeat(16), ADMISSION_TOKEN: 'c3'.repeat(16) };

export const readManifest = (path) => fromYaml(readFileSync(join(MANIFESTS, path), 'utf8'));

const [helmProgram, kubectlProgram] = [await program('helm'), await program('kubectl')];
const directory = scratch();

/** The values go in through standard input. With no kubeconfig, Helm has no cluster. */
export function helm(args, values, kubeconfig = join(directory, 'none')) {
  const homes = Object.fromEntries(['CACHE', 'CONFIG', 'DATA'].map((kind) => [`HELM_${kind}_HOME`, directory]));
  return run(helmProgram, [...args, ...(values ? ['--values=-'] : [])], {
    input: values && JSON.stringify({ image: { repository: IMAGE }, ...values }),
    env: { ...homes, KUBECONFIG: kubeconfig },
  });
}

function withObjects(result) {
  return { ...result, objects: result.code === 0 ? fromYaml(result.stdout).filter(Boolean) : undefined };
}

export const template = async (values = {}, namespace = 'ops') =>
  withObjects(await helm(['template', 'any', MANIFESTS, `--namespace=${namespace}`], values));

let overlays = 0;

/** Writes an overlay, and gives its folder. `resources`, `components` and `transformers` are folders of `from`. */
export function overlay({ resources = ['.'], components = [], transformers = [], from = MANIFESTS, ...rest }) {
  const folder = join(directory, `overlay-${++overlays}`);
  const locate = (names) => names.map((name) => relative(folder, join(from, name)));
  const images = [{ name: 'understudy', newName: IMAGE }];
  const kustomization = {
    resources: locate(resources),
    components: locate(components),
    transformers: locate(transformers),
    images,
    ...rest,
  };
  mkdirSync(folder);
  writeFileSync(join(folder, 'kustomization.yaml'), toYaml([kustomization]));
  return folder;
}

export const kustomize = async (folder) => withObjects(await run(kubectlProgram, ['kustomize', folder]));

export const find = (objects, kind, name = 'understudy') =>
  objects.find((object) => object.kind === kind && object.metadata.name === name);
