// The controllers that the manifests give to Metacontroller.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { matcher } from '../../../../hooks/kube/selector.js';
import { fromYaml } from '../../../../hooks/kube/yaml.js';
import { kindOf } from './kinds.js';

const read = (file) =>
  fromYaml(readFileSync(join(import.meta.dirname, '../../../../manifests/eviction', file), 'utf8'));
const pathOf = (hook) => hook?.webhook.url.replace(/^https:\/\/[^/]+/, '');

function controllerFrom({ kind, metadata, spec }) {
  return {
    name: metadata.name,
    isComposite: kind === 'CompositeController',
    parents: (spec.resources ?? [spec.parentResource]).map(({ resource, labelSelector = {}, ignoreStatusChanges }) => ({
      kind: kindOf(resource),
      selects: matcher(labelSelector),
      ignoreStatusChanges,
    })),
    children: (spec.childResources ?? spec.attachments ?? []).map(({ resource, updateStrategy }) => ({
      kind: kindOf(resource),
      isUpdated: updateStrategy?.method === 'InPlace',
    })),
    periodMs: (spec.resyncPeriodSeconds ?? Infinity) * 1000,
    customize: pathOf(spec.hooks.customize),
    sync: pathOf(spec.hooks.sync),
  };
}

const decorators = read('decorators.yaml').map(controllerFrom);
const isForNodes = ({ parents }) => parents[0].kind === 'Node';

/** In the order in which they learn of a drain. */
export const CONTROLLERS = [
  ...decorators.filter(isForNodes),
  ...read('controller.yaml').map(controllerFrom),
  ...decorators.filter((decorator) => !isForNodes(decorator)),
];
