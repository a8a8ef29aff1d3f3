// The ways in which tools drain nodes.
import { isLive } from '../../../../hooks/kube/pods.js';

/**
 * Starts a drain, and gives the function to call once a second. That gives true when the pods have gone.
 *
 * By default it works as kubectl does: it cordons, lists the pods once, and evicts them all at once until they go.
 * With `inTurn`, it waits for each pod to go before it evicts the next. After `roundSeconds` it gives up, uncordons if
 * `uncordons` is set, and starts again `pauseSeconds` later.
 */
export function startDrain(
  world,
  nodes,
  { retrySeconds = 2, inTurn = false, roundSeconds = Infinity, pauseSeconds = 0, cordons = true, uncordons = false },
) {
  const pods = () => world.api.list('Pod');
  let listed;
  function startRound() {
    if (cordons) world.cordon(...nodes);
    listed = new Set(pods().flatMap(({ metadata, spec }) => (nodes.includes(spec.nodeName) ? metadata.uid : [])));
  }
  const left = () => pods().filter(({ metadata }) => listed.has(metadata.uid));

  startRound();
  return async (second) => {
    const inRound = second % (roundSeconds + pauseSeconds);
    if (inRound === 0 && second > 0) {
      startRound();
      await world.settle();
    }
    if (inRound === roundSeconds && uncordons) world.uncordon(...nodes);
    if (inRound < roundSeconds && inRound % retrySeconds === 0) {
      const targets = inTurn ? left().slice(0, 1) : left();
      await Promise.all(targets.filter(isLive).map(world.evict));
    }
    return left().length === 0;
  };
}
