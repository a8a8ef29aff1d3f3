// A kubelet for the pods of Understudy itself. It runs each pod's container as a process: with the pod's arguments,
// variables, Secret volume, probe and ServiceAccount, on a loopback address of its own.
import { randomInt } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readSecret } from '../../hooks/installation/secrets.js';
import { PODS } from '../../hooks/kube/resources.js';
import { matches } from '../../hooks/kube/selector.js';
import { asPod } from './files.js';
import { BIN, start } from './processes.js';

const NEVER_SECONDS = 1e6;

export async function runContainers(cluster, namespaces) {
  const { kube, kubelet } = cluster;
  /** By pod UID: `{pod, host, process, isReady, hasExited}`. */
  const running = new Map();
  let isStopped = false;

  /** Gives undefined while a Secret or a ConfigMap is missing. */
  async function environmentOf({ metadata: { namespace, name, uid }, spec }) {
    const [{ envFrom = [], env, volumeMounts }] = spec.containers;
    const directory = join(cluster.directory, uid);
    const variables = {};
    for (const { configMapRef, secretRef } of envFrom) {
      const data = secretRef
        ? await readSecret(kube, namespace, secretRef.name)
        : (await kube.get({ apiVersion: 'v1', resource: 'configmaps', namespace, name: configMapRef.name }))?.data;
      if (!data && !secretRef?.optional) return undefined;
      Object.assign(variables, data);
    }
    for (const { name, value } of env) {
      const mount = volumeMounts.find(({ mountPath }) => mountPath === value);
      variables[name] = mount ? join(directory, mount.name) : value;
    }
    for (const volume of spec.volumes.filter(({ secret }) => secret)) {
      const files = await readSecret(kube, namespace, volume.secret.secretName);
      if (!files) return undefined;
      mkdirSync(join(directory, volume.name), { recursive: true });
      for (const [file, text] of Object.entries(files)) writeFileSync(join(directory, volume.name, file), text);
    }

    const account = { apiVersion: 'v1', resource: 'serviceaccounts', namespace, name: spec.serviceAccountName };
    const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid };
    const { status } = await kube.create({ ...account, subresource: 'token' }, { spec: { boundObjectRef } });
    mkdirSync(directory, { recursive: true });
    const credentials = asPod(directory, { ...cluster.plane.access, token: status.token });
    writeFileSync(join(credentials.SERVICE_ACCOUNT_DIR, 'namespace'), namespace);
    return { ...variables, ...credentials };
  }

  async function launch(container) {
    const { pod, host } = container;
    const environment = await environmentOf(pod);
    if (!environment) return;
    const [{ args }] = pod.spec.containers;
    // Both waits are cut short, to save time.
    const quick = args[0] === 'operator' ? ['--interval=1s'] : [];
    const env = { ...environment, HOST: host, SHUTDOWN_DELAY_SECONDS: '1' };
    const log = join(cluster.directory, `${pod.metadata.name}.log`);
    container.process = start(log, process.execPath, [BIN, ...args, ...quick], env);
  }

  async function probe(container) {
    const { pod, host } = container;
    const { path, port } = pod.spec.containers[0].readinessProbe.httpGet;
    const answer = await fetch(`http://${host}:${portOf(pod, port)}${path}`).catch(() => undefined);
    const isReady = !!answer?.ok;
    if (isReady === container.isReady) return;
    const address = { ...PODS, namespace: pod.metadata.namespace, name: pod.metadata.name, subresource: 'status' };
    await kube.patch(address, { status: { phase: 'Running' } });
    await kubelet.setReady(pod, isReady);
    container.isReady = isReady;
  }

  async function run(container) {
    while (!isStopped && !container.isDeleted) {
      await (container.process ? probe(container) : launch(container)).catch(() => {});
      await sleep(250);
    }
    container.isReady = false;
    // The service can wait 15 seconds for a connection that never sends a request. No test here needs that wait.
    const isService = container.pod.spec.containers[0].args[0] === 'serve';
    if (isService) setTimeout(() => container.process?.stop('SIGKILL'), 2500).unref();
    await container.process?.stop(isStopped ? 'SIGKILL' : 'SIGTERM');
    const { namespace, name, uid } = container.pod.metadata;
    await kube.delete({ ...PODS, namespace, name }, { gracePeriodSeconds: 0, preconditions: { uid } }).catch(() => {});
    running.delete(uid);
  }

  function onPod(current, previous) {
    const pod = current ?? previous;
    const isDeleted = !current || !!pod.metadata.deletionTimestamp;
    const known = running.get(pod.metadata.uid);
    if (known) known.isDeleted = isDeleted;
    if (known || isDeleted || !pod.spec.nodeName) return;
    const container = { pod, host: `127.${randomInt(1, 90)}.${randomInt(256)}.${randomInt(1, 255)}` };
    running.set(pod.metadata.uid, container);
    run(container);
  }

  for (const namespace of namespaces) {
    kubelet.setTiming(namespace, { startSeconds: NEVER_SECONDS, stopSeconds: NEVER_SECONDS });
    await cluster.watch({ ...PODS, namespace }, onPod);
  }
  cluster.parts.push({
    async stop() {
      isStopped = true;
      await Promise.all([...running.values()].map((container) => container.process?.stop()));
    },
  });

  return {
    /** The containers of the pods that have this name label, oldest first. */
    named: (name) => [...running.values()].filter(({ pod }) => pod.metadata.labels['app.kubernetes.io/name'] === name),

    /** The oldest Ready pod behind a Service, so that an old pod answers for as long as it can. */
    async resolve(name, namespace, port) {
      const { spec } = await kube.get({ apiVersion: 'v1', resource: 'services', namespace, name });
      const { targetPort } = spec.ports.find((candidate) => candidate.port === port);
      const { pod, host } = [...running.values()].find(
        ({ pod: { metadata }, isReady }) =>
          isReady && metadata.namespace === namespace && matches({ matchLabels: spec.selector }, metadata.labels),
      );
      return { host, port: portOf(pod, targetPort) };
    },
  };
}

const portOf = (pod, name) => pod.spec.containers[0].ports.find((port) => port.name === name).containerPort;
