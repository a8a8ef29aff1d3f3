// One way in which the pods of some draining nodes could move.
import type { Node, Pod } from '../../../../schemas/kubernetes.js';
import { groupBy, workloadKey } from '../group-by.js';
import type { Layout, View } from './layout.js';

export interface Miss {
  pod: Pod;
  /** If false, only a stand-in has no room: the old pod is in its way. */
  isHomeless: boolean;
  message: string;
}

/** `pending` pods are on no node yet, and are served first. Leaves the layout as it was. */
export function tryMoves(
  layout: Layout,
  view: View,
  { movers, pending }: Record<'movers' | 'pending', Pod[]>,
  random: () => number,
): Miss[] {
  const open = view.nodes.filter((node) => !view.isDraining(node));
  const origins = new Map([...pending, ...movers].map((pod) => [pod, layout.nodeOf(pod)]));
  const misses = new Map<Pod, Miss>();
  const miss = (pod: Pod, isHomeless: boolean, message = explain(open, layout.obstacleTo(pod, view))) =>
    misses.set(pod, { pod, isHomeless, message });
  function findNode(pod: Pod): Node | undefined {
    const obstacle = layout.obstacleTo(pod, view);
    for (const node of inRandomOrder(open, random)) if (!obstacle(node)) return node;
    return undefined;
  }
  function place(pod: Pod): boolean {
    layout.move(pod, undefined);
    layout.move(pod, findNode(pod));
    return !!layout.nodeOf(pod);
  }

  for (const pod of pending) place(pod);
  let homeless: Pod[] = [];
  for (const pod of inRandomOrder([...movers], random)) {
    if (!findNode(pod)) miss(pod, false);
    if (!place(pod)) homeless.push(pod);
  }
  // The scheduler tries again, and by then a pod that was needed, or was in the way, may have moved.
  for (let before = Infinity; homeless.length < before; homeless = homeless.filter((pod) => !place(pod)))
    before = homeless.length;
  for (const pod of homeless) miss(pod, true);

  // In another order, a homeless pod would have taken the place of one that has no other node to go to.
  const cornered = (homeless.length > 0 ? movers : []).flatMap((pod) => {
    const node = layout.nodeOf(pod);
    return node && !findNode(pod) ? { pod, node, own: workloadKey(pod) } : [];
  });
  for (const pod of movers) layout.move(pod, undefined);
  const rivals = homeless.map((pod) => ({ key: workloadKey(pod), obstacle: layout.obstacleTo(pod, view) }));
  for (const { pod, node, own } of cornered) {
    const rival = rivals.find(({ key, obstacle }) => key !== own && !obstacle(node));
    if (rival) miss(pod, true, `The other nodes lack room for both it and ${rival.key}.`);
  }

  for (const [pod, node] of origins) layout.move(pod, node);
  return [...misses.values()];
}

function explain(open: Node[], obstacle: (node: Node) => string | undefined): string {
  if (open.length === 0) return 'No other node takes pods.';
  const counts = [...groupBy(open, obstacle)].map(([why, { length }]) => `${why} on ${length}`).sort();
  return `No other node has room for a new pod (${counts.join(', ')}).`;
}

/** Shuffles the list in place, as far as it is read. */
function* inRandomOrder<T>(list: T[], random: () => number): Generator<T> {
  for (let index = 0; index < list.length; index++) {
    const other = index + Math.floor(random() * (list.length - index));
    [list[index], list[other]] = [list[other] as T, list[index] as T];
    yield list[index] as T;
  }
}
