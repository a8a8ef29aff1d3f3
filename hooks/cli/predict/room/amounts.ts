// How much of each resource a pod takes. Amounts are thousandths: millicores, for example.
import type { Container, Pod, Quantities } from '../../../../schemas/kubernetes.js';
import { divideUp, parseQuantity, UNIT } from '../../../kube/quantity.js';

export type Amounts = Map<string, number>;

export const amountsOf = (quantities: Quantities = {}): Amounts =>
  new Map(
    Object.entries(quantities).map(([name, text]) => [name, Number(divideUp(parseQuantity(text), UNIT / 1000n))]),
  );

/** Adds to `total`, and gives it back. */
export function addTo(total: Amounts, amounts: Amounts, times = 1): Amounts {
  for (const [name, amount] of amounts) total.set(name, (total.get(name) ?? 0) + times * amount);
  return total;
}

/** The most that runs at once: the containers with every sidecar, or an init container with the sidecars before it. */
export function sizeOf({ spec = {} }: Pod, field: 'requests' | 'limits'): Amounts {
  const own = ({ resources }: Pick<Container, 'resources'>) => amountsOf(resources?.[field]);
  const running: Amounts = new Map();
  const duringInit = (spec.initContainers ?? []).map((init) => {
    const peak = addTo(own(init), running);
    if (init.restartPolicy === 'Always') addTo(running, own(init));
    return peak;
  });
  for (const container of spec.containers ?? []) addTo(running, own(container));
  for (const [name, amount] of duringInit.flatMap((peak) => [...peak]))
    running.set(name, Math.max(amount, running.get(name) ?? 0));
  return addTo(new Map([...running, ...own(spec)]), amountsOf(spec.overhead));
}

export const ONE_POD = amountsOf({ pods: 1 });
