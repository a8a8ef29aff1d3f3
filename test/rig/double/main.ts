// A small stand-by for Metacontroller, for machines that lack it. It runs whichever controllers the cluster holds.
import { readFileSync } from 'node:fs';
import { connect } from '../../../hooks/kube/connect.js';
import { fromYaml } from '../../../hooks/kube/yaml.js';
import { watch } from '../watch.js';
import { Caches } from './caches.js';
import { Controller } from './controller.js';

const kubeconfig = process.argv[2];
const [{ clusters, users }] = fromYaml(readFileSync(kubeconfig, 'utf8'));
const { server, 'certificate-authority-data': authority } = clusters[0].cluster;
const access = { server, ca: Buffer.from(authority, 'base64'), token: users[0].user.token };
const { kube } = await connect({ kubeconfig });
const caches = new Caches(access);
const controllers = new Map();

function onController(current, previous) {
  if (current && current.metadata.generation === previous?.metadata.generation) return;
  controllers.get(previous?.metadata.uid)?.stop();
  if (current) controllers.set(current.metadata.uid, new Controller(current, kube, caches));
}

for (const resource of ['compositecontrollers', 'decoratorcontrollers']) {
  await watch(access, { apiVersion: 'metacontroller.k8s.io/v1alpha1', resource }, onController);
}
