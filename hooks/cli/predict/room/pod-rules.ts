// The scheduler's rules that depend on where other pods run: affinity, anti-affinity and topology spread.
import type { Node, Pod } from '../../../../schemas/kubernetes.js';
import { matcher, matches } from '../../../kube/selector.js';
import { groupBy } from '../group-by.js';
import { selectsNode, toleratesTaints } from './node-rules.js';
import { type Cluster, constraintsOf, type PodTerm, type Spread } from './objects.js';

/** Where the pods are at one moment. */
export interface Positions {
  nodes: Node[];
  /** Undefined for a pod that is on no node. */
  nodeOf: (pod: Pod) => Node | undefined;
  isDraining: (node: Node) => boolean;
}

export interface PodRule {
  name: string;
  at: (positions: Positions) => (node: Node) => boolean;
}

const termsOf = (pod: Pod, kind: 'podAffinity' | 'podAntiAffinity') =>
  constraintsOf(pod).affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

const domainOf = (node: Node | undefined, key: string) => node?.metadata.labels?.[key];

const domainsOf = (pods: Pod[], key: string, { nodeOf }: Positions) =>
  new Set<string | undefined>(pods.flatMap((pod) => domainOf(nodeOf(pod), key) ?? []));

/** Gives the function that finds the rules for a copy of a pod. */
export function podRules({ pods, namespaces }: Cluster): (pod: Pod) => PodRule[] {
  const byNamespace = groupBy(pods, ({ metadata }) => metadata.namespace);

  function selectedBy(owner: Pod, { labelSelector, namespaces: listed = [], namespaceSelector }: PodTerm): Pod[] {
    const chosen = namespaces.filter(({ metadata }) => matches(namespaceSelector, metadata.labels));
    const names = [...listed, ...chosen.map(({ metadata }) => metadata.name)];
    const isMatch = matcher(labelSelector);
    return (namespaceSelector || listed.length > 0 ? names : [owner.metadata.namespace])
      .flatMap((name) => byNamespace.get(name) ?? [])
      .filter(({ metadata }) => isMatch(metadata.labels));
  }

  // Anti-affinity works both ways. The pods of one workload have the same terms, so each term is looked at once.
  const repelled = new Map<Pod, { key: string; pods: Pod[] }[]>();
  const held = pods.flatMap((owner) => termsOf(owner, 'podAntiAffinity').map((term) => ({ owner, term })));
  for (const same of groupBy(held, ({ owner, term }) => JSON.stringify([owner.metadata.namespace, term])).values()) {
    const [{ owner, term }] = same;
    const owners = { key: term.topologyKey, pods: same.map((one) => one.owner) };
    const selected = { key: term.topologyKey, pods: selectedBy(owner, term) };
    for (const pod of owners.pods) repelled.set(pod, [...(repelled.get(pod) ?? []), selected]);
    for (const pod of selected.pods) repelled.set(pod, [...(repelled.get(pod) ?? []), owners]);
  }

  function affinity(pod: Pod): PodRule[] {
    const terms = termsOf(pod, 'podAffinity');
    const [first = [], ...rest] = terms.map((term) => selectedBy(pod, term));
    const partners = first.filter((one) => rest.every((others) => others.includes(one)));
    return terms.map(({ topologyKey }) => ({
      name: 'pod affinity',
      at(positions) {
        const domains = domainsOf(partners, topologyKey, positions);
        // The first pod of a group that attracts itself may go anywhere.
        const isFirst = domains.size === 0 && partners.includes(pod);
        return (node) => (isFirst ? !!domainOf(node, topologyKey) : domains.has(domainOf(node, topologyKey)));
      },
    }));
  }

  return (pod) => [
    ...(repelled.get(pod) ?? []).map(({ key, pods }) => antiAffinity(key, pods)),
    ...affinity(pod),
    ...(constraintsOf(pod).topologySpreadConstraints ?? [])
      .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
      .map((constraint) => spread(pod, constraint, selectedBy(pod, constraint))),
  ];
}

const antiAffinity = (key: string, others: Pod[]): PodRule => ({
  name: 'pod anti-affinity',
  at(positions) {
    const taken = domainsOf(others, key, positions);
    return (node) => !taken.has(domainOf(node, key));
  },
});

/** Unless its policy says otherwise, a cordoned node still counts as a place that has too few pods. */
function spread(pod: Pod, constraint: Spread, selected: Pod[]): PodRule {
  const {
    topologyKey,
    maxSkew,
    minDomains = 1,
    matchLabelKeys = [],
    nodeAffinityPolicy,
    nodeTaintsPolicy,
  } = constraint;
  const { labels = {} } = pod.metadata;
  const peers = selected.filter(({ metadata }) =>
    matchLabelKeys.every((key) => labels[key] === undefined || metadata.labels?.[key] === labels[key]),
  );
  return {
    name: 'topology spread',
    at({ nodes, nodeOf, isDraining }) {
      const counted = new Set<Node | undefined>(
        nodes
          .filter((node) => domainOf(node, topologyKey) !== undefined)
          .filter((node) => nodeAffinityPolicy === 'Ignore' || selectsNode(pod, node))
          .filter((node) => nodeTaintsPolicy !== 'Honor' || (!isDraining(node) && toleratesTaints(pod, node))),
      );
      const counts = new Map([...counted].map((node) => [domainOf(node, topologyKey), 0]));
      for (const node of peers.map(nodeOf).filter((node) => counted.has(node)))
        counts.set(domainOf(node, topologyKey), (counts.get(domainOf(node, topologyKey)) ?? 0) + 1);
      const least = counts.size < minDomains ? 0 : Math.min(...counts.values());
      const self = Number(peers.includes(pod));
      return (node) => (counts.get(domainOf(node, topologyKey)) ?? Infinity) + self - least <= maxSkew;
    },
  };
}
