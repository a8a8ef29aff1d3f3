// The controllers of Deployments, ReplicaSets, StatefulSets and the custom kinds.
import { controllerOf, createdAt, isAvailable, isLive, isReady } from '../../../../hooks/kube/pods.js';
import { matcher } from '../../../../hooks/kube/selector.js';
import { merged } from './api.js';
import { CUSTOM_KINDS } from './kinds.js';

/** A change of this annotation of the pod template starts a rollout. */
export const REVISION = 'example.com/revision';

export const scaled = (value, total, round = Math.ceil) =>
  typeof value === 'string' ? round((parseInt(value) * total) / 100) : value;

export const ownerOf = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  apiVersion,
  kind,
  name,
  uid,
  controller: true,
});

const isOwnedBy = (owner) => (object) => controllerOf(object)?.uid === owner.metadata.uid;
const sum = (objects, count) => objects.reduce((total, object) => total + (count(object) ?? 0), 0);
const costOf = (pod) => Number(pod.metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost'] ?? 0);
const progressOf = (pod) => Number(!!pod.spec.nodeName) + Number(pod.status.phase === 'Running') + Number(isReady(pod));
const revisionOf = ({ spec }) => spec.template.metadata.annotations?.[REVISION] ?? '1';
const ordinalOf = (pod) => Number(pod.metadata.name.split('-').at(-1));

export class Workloads {
  serial = 0;

  /** `pods` creates and deletes pods. */
  constructor(api, pods) {
    Object.assign(this, { api, pods });
  }

  /** Those that no other workload controls. */
  list = () =>
    ['Deployment', 'StatefulSet', 'ReplicaSet', ...CUSTOM_KINDS]
      .flatMap(this.api.list)
      .filter((workload) => !controllerOf(workload));

  reconcile() {
    const { api } = this;
    for (const deployment of api.list('Deployment')) this.roll(deployment);
    for (const owner of ['ReplicaSet', ...CUSTOM_KINDS].flatMap(api.list)) this.replicate(owner);
    for (const statefulSet of api.list('StatefulSet')) this.replicateInOrder(statefulSet);
    for (const deployment of api.list('Deployment')) this.reportDeployment(deployment);
  }

  podsOf = (owner) => this.api.list('Pod').filter(isOwnedBy(owner));
  replicaSetsOf = (deployment) => this.api.list('ReplicaSet').filter(isOwnedBy(deployment));

  countsOf(owner) {
    const pods = this.podsOf(owner).filter(isLive);
    const available = pods.filter((pod) => isAvailable(pod, owner.spec.minReadySeconds ?? 0, this.api.clock()));
    return { replicas: pods.length, readyReplicas: pods.filter(isReady).length, availableReplicas: available.length };
  }

  /** Kubernetes leaves out a count that is 0. */
  report({ kind, metadata }, { replicas, ...counts }, conditions) {
    const stored = this.api.get(kind, metadata.name);
    const status = {
      observedGeneration: stored.metadata.generation,
      replicas,
      ...Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0)),
      ...(conditions && { conditions }),
    };
    this.api.replace({ ...stored, status });
  }

  reportDeployment(deployment) {
    const sets = this.replicaSetsOf(deployment);
    const total = (field) => sum(sets, ({ status }) => status?.[field]);
    const counts = {
      replicas: total('replicas'),
      updatedReplicas: sets.find((set) => revisionOf(set) === revisionOf(deployment)).status.replicas,
      readyReplicas: total('readyReplicas'),
      availableReplicas: total('availableReplicas'),
    };
    this.report(deployment, counts, sets.find(({ status }) => status?.conditions)?.status.conditions);
  }

  newReplicaSet(deployment) {
    const { namespace, name } = deployment.metadata;
    const { selector, template, minReadySeconds } = deployment.spec;
    const revision = revisionOf(deployment);
    const labels = { 'pod-template-hash': `v${revision}` };
    return this.api.create({
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      metadata: {
        namespace,
        name: `${name}-v${revision}`,
        labels: { ...template.metadata.labels, ...labels },
        annotations: { ...deployment.metadata.annotations, 'deployment.kubernetes.io/revision': revision },
        ownerReferences: [ownerOf(deployment)],
      },
      spec: {
        replicas: 0,
        minReadySeconds,
        selector: merged(selector, { matchLabels: labels }),
        template: merged(template, { metadata: { labels } }),
      },
    });
  }

  /** One step of a rollout. With none under way, it only passes the replicas on. */
  roll(deployment) {
    const { replicas, strategy } = deployment.spec;
    const sets = this.replicaSetsOf(deployment);
    const current = sets.find((set) => revisionOf(set) === revisionOf(deployment)) ?? this.newReplicaSet(deployment);
    const old = sets.filter((set) => set !== current);
    const resize = (set, count) => this.api.patch(set, { spec: { replicas: count } });

    if (strategy?.type === 'Recreate') {
      for (const set of old) resize(set, 0);
      if (old.flatMap(this.podsOf).length === 0) resize(current, replicas);
      return;
    }
    const { maxSurge = '25%', maxUnavailable = '25%' } = strategy?.rollingUpdate ?? {};
    const surge = scaled(maxSurge, replicas);
    const unavailable = scaled(maxUnavailable, replicas, Math.floor) || Number(surge === 0);
    const oldReplicas = sum(old, ({ spec }) => spec.replicas);
    resize(current, Math.min(replicas, Math.max(current.spec.replicas, replicas + surge - oldReplicas)));
    if (oldReplicas === 0) return;

    // Old pods go only as far as new ones are available. A ReplicaSet drops its unready pods first.
    let spare = oldReplicas + this.countsOf(current).availableReplicas - (replicas - unavailable);
    const shrink = (set, most) => {
      const { spec } = this.api.get('ReplicaSet', set.metadata.name);
      const count = Math.max(0, Math.min(spare, most(spec.replicas)));
      resize(set, spec.replicas - count);
      spare -= count;
    };
    for (const set of old) shrink(set, (count) => count - this.countsOf(set).availableReplicas);
    for (const set of old) shrink(set, (count) => count);
  }

  /** Gives the ReplicaFailure condition if the pod is refused. */
  createPod(owner, name, labels) {
    const { metadata, spec } = merged(owner.spec.template, { metadata: { labels } });
    const own = { namespace: 'shop', name, generateName: `${owner.metadata.name}-`, ownerReferences: [ownerOf(owner)] };
    const message = this.pods.create({ apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, ...own }, spec });
    return message && [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message }];
  }

  replicate(owner) {
    const { api } = this;
    const { replicas, selector } = owner.spec;
    const selects = matcher(selector);
    for (const pod of api.list('Pod')) {
      if (!controllerOf(pod) && isLive(pod) && selects(pod.metadata.labels))
        api.patch(pod, { metadata: { ownerReferences: [ownerOf(owner)] } });
    }

    const own = this.podsOf(owner)
      .filter(isLive)
      .sort((a, b) => progressOf(b) - progressOf(a) || costOf(b) - costOf(a) || createdAt(a) - createdAt(b));
    for (const pod of own.slice(replicas)) this.pods.delete(pod);
    let failure;
    for (let count = own.length; count < replicas && !failure; count++) {
      failure = this.createPod(owner, `${owner.metadata.name}-p${this.serial}`);
      if (!failure) this.serial++;
    }
    this.report(owner, this.countsOf(owner), failure);
  }

  /** A pod returns under its name once the old one has gone and, unless the policy is Parallel, those before it are Ready. */
  replicateInOrder(statefulSet) {
    const { replicas, podManagementPolicy } = statefulSet.spec;
    for (let ordinal = 0; ordinal < replicas; ordinal++) {
      const name = `${statefulSet.metadata.name}-${ordinal}`;
      const pod = this.api.get('Pod', name);
      const labels = { 'statefulset.kubernetes.io/pod-name': name, 'apps.kubernetes.io/pod-index': String(ordinal) };
      if (!pod) this.createPod(statefulSet, name, labels);
      if (podManagementPolicy !== 'Parallel' && !(pod && isReady(pod))) break;
    }
    for (const pod of this.podsOf(statefulSet)) if (isLive(pod) && ordinalOf(pod) >= replicas) this.pods.delete(pod);
    const counts = this.countsOf(statefulSet);
    this.report(statefulSet, { ...counts, updatedReplicas: counts.replicas });
  }
}
