// What the parts of the forecast have in common.
import type { Pod } from '../../../schemas/kubernetes.js';
import { START_SLACK_MS } from '../../eviction/inspect.js';
import { isDrained, isReady } from '../../kube/pods.js';

/** For pods whose start cannot be read from their conditions. */
export const USUAL_START_SECONDS = 30;
export const SLACK_SECONDS = START_SLACK_MS / 1000;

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

/** How many of a workload's Ready pods a drain of these nodes evicts. */
export const leaving = ({ pods }: Subject, nodes: string[]) => podsOn(nodes, pods).filter(isReady).length;

/** The nodes that are cordoned together. A pool that nothing replaces is cordoned at once. */
export const cordonsOf = ({ batches, replace }: Drain) => (replace === 'never' ? [batches.flat()] : batches);

/** Whether a hold would expire before a new pod is available, if that pod is created `lateSeconds` late. */
export const missesLimit = ({ startSeconds = 0, hold }: Subject, lateSeconds = 0) =>
  !!hold && lateSeconds + startSeconds + SLACK_SECONDS > hold.limitSeconds;
