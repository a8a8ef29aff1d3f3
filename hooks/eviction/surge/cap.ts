import type { PodSpec, Workload } from '../../../schemas/kubernetes.js';
import { claimNamesOf } from '../../kube/pods.js';
import { named } from '../../protocol/metacontroller.js';
import { share } from '../budget.js';
import { baselineOf } from '../replicas/stamp.js';
import { type Problem, problem } from './problems.js';
import type { Situation } from './situation.js';

/** The most extra pods that a workload may have, or why it may have none. `key` is its `Kind/name`. */
export function capOf(
  situation: Situation,
  key: string,
  workload: Workload,
  podSpec: PodSpec | undefined,
): number | Problem {
  const size = baselineOf(workload);
  const none = (cause: string) => problem('SurgeNotAllowed', cause);

  const asked = situation.scaler.spec?.maxSurge;
  if (size === 0) return 0;
  if (asked !== undefined) return share(asked, size) || none('spec.maxSurge is 0');

  // Each of these says that two pods must not, or cannot, run side by side.
  const { type, rollingUpdate } = workload.spec.strategy ?? {};
  if (type === 'Recreate') return none(`${key} has the Recreate strategy`);
  const exclusive = claimNamesOf(podSpec).find((name) => !isShareable(situation, name));
  if (exclusive)
    return none(`${key} mounts the claim ${exclusive}, which is not known to be ReadWriteMany or ReadOnlyMany`);
  const fallback = key.startsWith('StatefulSet/') ? '10%' : '25%';
  return share(rollingUpdate?.maxSurge ?? fallback, size) || none(`${key} has maxSurge 0`);
}

const isShareable = ({ claims }: Situation, name: string) =>
  named(claims, name)?.spec?.accessModes?.some((mode) => mode.endsWith('Many'));
