// The one writer of an EvictionAutoScaler's status.
import {
  DEFAULT_COOLDOWN_SECONDS,
  type Scaler,
  type ScalerStatus,
  type Surge,
  type Waiting,
} from '../../../schemas/eviction.js';
import { conditions } from '../../kube/conditions.js';
import { controllerOf } from '../../kube/pods.js';
import { requirementsOf } from '../../kube/selector.js';
import { timestamp } from '../../kube/time.js';
import { baselineOf } from '../model/baseline.js';
import { SERVED_BY } from '../model/marks.js';
import { isCustom, keyOfWorkload } from '../model/owners.js';
import { countExtraPods, isChosen, type Problem } from '../model/problems.js';
import { protectionOf, subjectIn } from '../model/protection.js';
import { unlessEmpty } from '../model/records.js';
import { isGeneratedForFloor } from '../model/serving.js';
import type { Situation } from '../model/situation.js';
import { runningSurge } from '../model/spec.js';
import type { Choice, Plan } from './mode.js';
import { MAX_NAMES } from './waiting.js';

interface Decision extends Plan {
  mode: Choice;
  problem?: Problem;
  waitingFor?: string;
  waiting: Waiting[];
}

const MAX_SURGES = 5;

export function statusOf(situation: Situation, decision: Decision): ScalerStatus {
  const { scaler, budget, target, displaced, isBlocked, options, now } = situation;
  const { mode, extraPods, problem } = decision;
  const previous = scaler.status ?? {};
  const baseline = baselineIn(situation);
  const isSurging = extraPods > 0;
  const activity = activityOf(decision);
  const isCooldownElsewhere = !scaler.spec?.cooldownSeconds && options.cooldownSeconds !== DEFAULT_COOLDOWN_SECONDS;

  return {
    serves: servesOf(situation),
    selector: budget?.spec?.selector ? requirementsOf(budget.spec.selector) : undefined,
    minAvailable: options.minAvailable,
    protection: protectionIn(situation),
    cooldownSeconds: isCooldownElsewhere ? options.cooldownSeconds : undefined,
    minReplicas: baseline,
    desiredReplicas: baseline === undefined ? undefined : baseline + extraPods,
    deploymentGeneration: target?.workload.metadata.generation,
    lastEviction: isSurging || isBlocked ? previous.lastEviction : scaler.spec?.lastEviction,
    mode: mode.name,
    modeReason: mode.reason,
    displacedPods: unlessEmpty(displaced.slice(0, MAX_NAMES).map(({ pod }) => pod.metadata.name)),
    waiting: unlessEmpty(decision.waiting),
    recentSurges: unlessEmpty(history(situation, decision, isBlocked && !problem)),
    ...decision.status,
    conditions: conditions(
      [
        { type: 'Ready', isTrue: !problem, ...(problem ?? activity) },
        { type: 'Degraded', isTrue: !!problem && !isChosen(problem.reason), ...(problem ?? activity) },
        { type: 'Surging', isTrue: isSurging, ...activity },
      ],
      previous.conditions,
      now,
    ),
  };
}

function activityOf({ mode, extraPods, waitingFor }: Decision) {
  if (extraPods > 0)
    return { reason: 'Surging', message: `Running ${countExtraPods(extraPods)} in ${mode.name} mode.` };
  if (waitingFor) return { reason: 'Waiting', message: `No extra pod is running. Waiting for ${waitingFor}.` };
  return { reason: 'Idle', message: 'No extra pod is running.' };
}

function baselineIn({ target, subject, goals, podsObserved, options }: Situation): number | undefined {
  if (target) return target.baseline;
  if (goals[0]) return goals[0].replicas;
  if (subject && options.minAvailable) return baselineOf(subject);
  return podsObserved ? 0 : undefined;
}

/** An idle scaler of a budget sees no workload, so it keeps what it saw last. */
function protectionIn(situation: Situation): ScalerStatus['protection'] {
  const { scaler, subject, displaced, options, workloadFor } = situation;
  if (scaler.spec?.suspend || options.observeOnly) return 'None';
  if (servesOf(situation).startsWith('nothing')) return undefined;
  const pod = displaced[0]?.pod;
  const workload = (pod && workloadFor(pod)) ?? subject;
  if (workload) return protectionOf(subjectIn(situation, workload, pod)).by;
  return customOwnerOf(scaler) ? 'InTurn' : scaler.status?.protection;
}

/** We cannot see such a workload, only that the webhook made this scaler for it. */
function customOwnerOf(scaler: Scaler) {
  const owner = controllerOf(scaler);
  return isGeneratedForFloor(scaler) && owner && isCustom(owner) ? `${owner.kind}/${owner.name}` : undefined;
}

function servesOf({ scaler, budget, subject, options }: Situation): string {
  if (budget) return `PodDisruptionBudget/${budget.metadata.name}`;
  const other = scaler.metadata.annotations?.[SERVED_BY];
  if (other) return `nothing (see ${other.slice(0, 253)})`;
  return subject && options.minAvailable ? keyOfWorkload(subject) : (customOwnerOf(scaler) ?? 'nothing');
}

/** `goesOn`: more pods wait their turn, so the moment between two stand-ins does not end the surge. */
function history(situation: Situation, { mode, extraPods }: Decision, goesOn: boolean): Surge[] {
  const { scaler, standIns, pods, target, isAvailable, now } = situation;
  const { recentSurges = [] } = scaler.status ?? {};
  const running = runningSurge(scaler.status);
  const ended = recentSurges.filter(({ endTime }) => endTime).slice(0, MAX_SURGES - 1);
  if (extraPods === 0 && !running) return recentSurges;
  const hasPodCome = standIns.some(isAvailable) || (!!target && pods.filter(isAvailable).length > target.baseline);
  const surge = {
    mode: extraPods === 0 && running ? running.mode : mode.name,
    extraPods: Math.max(extraPods, running?.extraPods ?? 0),
    startTime: running?.startTime ?? timestamp(now),
    endTime: extraPods > 0 || goesOn ? undefined : timestamp(now),
    hadNoPod: ((!running || running.hadNoPod) && !hasPodCome) || undefined,
  };
  return [surge, ...ended];
}
