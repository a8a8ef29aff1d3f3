// A kubelet for the pods of Understudy itself. It runs each pod's container as a process: with the pod's arguments,
// variables, Secret volume, probe and ServiceAccount, on a loopback address of its own.
import { randomInt } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readSecret, SECRETS } from '../../hooks/installation/secrets.js';
import { PODS } from '../../hooks/kube/resources.js';
import { matches } from '../../hooks/kube/selector.js';
import { asPod } from './files.js';
import { WHEN_TOLD } from './kubelet.js';
import { BIN, start, until } from './processes.js';

/** `images` has the command of each image that is not today's build. */
export async function runContainers(cluster, namespaces, images = {}) {
  const { kube, kubelet } = cluster;
  /** By pod UID: `{pod, host, process, isReady, isLost}`. */
  const running = new Map();
  let isStopped = false;

  /** Gives false while a Secret is missing. */
  async function mountSecrets({ metadata: { namespace, uid }, spec }) {
    for (const volume of spec.volumes.filter(({ secret }) => secret)) {
      const files = await readSecret(kube, namespace, volume.secret.secretName);
      if (!files) return false;
      const directory = join(cluster.directory, uid, volume.name);
      mkdirSync(directory, { recursive: true });
      for (const [file, text] of Object.entries(files)) writeFileSync(join(directory, file), text);
    }
    return true;
  }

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

    const account = { apiVersion: 'v1', resource: 'serviceaccounts', namespace, name: spec.serviceAccountName };
    const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid };
    const { status } = await kube.create({ ...account, subresource: 'token' }, { spec: { boundObjectRef } });
    mkdirSync(directory, { recursive: true });
    const credentials = asPod(directory, { ...cluster.plane.access, token: status.token });
    writeFileSync(join(credentials.SERVICE_ACCOUNT_DIR, 'namespace'), namespace);
    return { ...variables, ...credentials };
  }

  const patchStatus = ({ metadata: { namespace, name } }, status) =>
    kube.patch({ ...PODS, namespace, name, subresource: 'status' }, { status });

  async function launch(container) {
    const { pod, host } = container;
    const environment = (await mountSecrets(pod)) && (await environmentOf(pod));
    if (!environment) return;
    const [{ args, image }] = pod.spec.containers;
    // Both waits are cut short, to save time.
    const quick = args[0] === 'operator' ? ['--interval=3s'] : [];
    const env = { ...environment, HOST: host, SHUTDOWN_DELAY_SECONDS: '1' };
    const log = join(cluster.directory, `${pod.metadata.name}.log`);
    await patchStatus(pod, { phase: 'Running' });
    container.process = start(log, process.execPath, [images[image] ?? BIN, ...args, ...quick], env);
    container.hasExited = false;
    // Signal 0 does nothing, so this only waits.
    container.process.stop(0).then(async (code) => {
      if (pod.spec.restartPolicy === 'Always') container.hasExited = true;
      else await patchStatus(pod, { phase: code === 0 ? 'Succeeded' : 'Failed' }).catch(() => {});
    });
  }

  async function probe(container) {
    const { pod, host } = container;
    const { httpGet } = pod.spec.containers[0].readinessProbe ?? {};
    if (!httpGet) return;
    const answer = await fetch(`http://${host}:${portOf(pod, httpGet.port)}${httpGet.path}`).catch(() => undefined);
    const isReady = !!answer?.ok;
    if (isReady === container.isReady || container.isLost) return;
    await kubelet.setReady(pod, isReady);
    container.isReady = isReady;
  }

  async function run(container) {
    while (!isStopped && !container.isDeleted) {
      const step = container.process && !container.hasExited ? probe : launch;
      if (!container.isLost) await step(container).catch(() => {});
      await sleep(250);
    }
    container.isReady = false;
    await container.process?.stop(isStopped ? 'SIGKILL' : 'SIGTERM');
    const { namespace, name, uid } = container.pod.metadata;
    await kube.delete({ ...PODS, namespace, name }, { gracePeriodSeconds: 0, preconditions: { uid } }).catch(() => {});
    running.delete(uid);
  }

  function onPod(current, previous) {
    const pod = current ?? previous;
    const isDeleted = !current || !!pod.metadata.deletionTimestamp;
    const known = running.get(pod.metadata.uid);
    if (known) Object.assign(known, { pod, isDeleted });
    if (known || isDeleted || !pod.spec.nodeName) return;
    const container = { pod, host: `127.${randomInt(1, 90)}.${randomInt(256)}.${randomInt(1, 255)}` };
    running.set(pod.metadata.uid, container);
    run(container);
  }

  for (const namespace of namespaces) {
    kubelet.setTiming(namespace, { startSeconds: WHEN_TOLD, stopSeconds: WHEN_TOLD });
    await cluster.watch({ ...PODS, namespace }, onPod);
    await cluster.watch({ ...SECRETS, namespace }, () => {
      for (const { pod } of running.values()) mountSecrets(pod).catch(() => {});
    });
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

    /** While `action` runs, the container has had this signal and no kubelet has noticed, so it stays an endpoint. */
    async whileLost(container, signal, action) {
      container.isLost = true;
      const stopped = container.process.stop(signal);
      if (signal === 'SIGKILL') await stopped;
      try {
        await action();
      } finally {
        container.process.stop('SIGCONT');
        Object.assign(container, { isLost: false, isReady: undefined });
      }
      await until('the container to be Ready again', () => container.isReady);
    },

    /** As kube-proxy does, it picks any Ready pod behind the Service, and there is no second try. */
    async resolve(name, namespace, port) {
      const { spec } = await kube.get({ apiVersion: 'v1', resource: 'services', namespace, name });
      const { targetPort } = spec.ports.find((candidate) => candidate.port === port);
      const endpoints = [...running.values()].filter(
        ({ pod: { metadata }, isReady }) =>
          isReady && metadata.namespace === namespace && matches({ matchLabels: spec.selector }, metadata.labels),
      );
      if (endpoints.length === 0) return undefined;
      const { pod, host } = endpoints[randomInt(endpoints.length)];
      return { host, port: portOf(pod, targetPort) };
    },
  };
}

const portOf = (pod, name) => pod.spec.containers[0].ports.find((port) => port.name === name).containerPort;
