// What the parts of the forecast have in common.
import type { Pod } from '../../../schemas/kubernetes.js';
import { isDrained } from '../../kube/pods.js';

export interface Cause {
  reason?: string;
  message?: string;
}

/** One drain of one or more nodes. */
export interface Drain {
  /** The nodes that are drained together. A batch begins as soon as the one before it is empty. */
  batches: string[][];
  /** When an empty node takes the place of a drained one. */
  replace: 'never' | 'before' | 'after';
}

/** A workload, and what would protect it. */
export interface Subject {
  /** As `workloadKey` gives it. */
  key: string;
  namespace: string;
  /** `Kind/name` */
  workload: string;
  /** Its live pods, on any node. */
  pods: [Pod, ...Pod[]];
  replicas: number;
  /** A StatefulSet that creates a pod only when those before it are Ready. */
  isOrdered: boolean;
  /** How long its pods took to become available, if that is known. */
  startSeconds?: number;
  /** In pods. 0 if it has none. */
  floor: number;
  /** How the floor is kept. Absent if no eviction would be held. */
  hold?: Hold;
  /** Why no eviction would be held, or else why there is no extra pod. */
  why?: Cause & {
    /** The annotation that would protect it, as `KEY=VALUE`. */
    annotation?: string;
    /** Its owner has chosen downtime. */
    isAccepted?: true;
  };
}

export interface Hold {
  limitSeconds: number;
  /** The most extra pods at a time. With 0, the pods go in turn. */
  cap: number;
  mode?: string;
  /** The pods whose hold an annotation has ended in advance. */
  released: Pod[];
}

export const nodeNameOf = (pod: Pod) => pod.spec?.nodeName ?? '';

/** The pods that a drain of these nodes evicts. */
export const podsOn = (nodes: string[], pods: Pod[]) =>
  pods.filter((pod) => isDrained(pod) && nodes.includes(nodeNameOf(pod)));
