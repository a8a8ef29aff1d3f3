// The public names of release 0.2.0: those of 0.1.0, and the ones below. None may leave this file.
import * as before from '../0.1.0/names.js';

const words = (text) => text.trim().split(/\s+/);

export const { TOKEN_HOOKS, WEBHOOKS, COMMON_FLAGS } = before;

export const OPEN_HOOKS = [
  ...before.OPEN_HOOKS,
  ...words('/eviction/floor/customize /eviction/floor/sync /eviction/heartbeat/sync'),
];

export const FLAGS = {
  ...before.FLAGS,
  install: [...before.FLAGS.install, '--admission-port='],
  check: [...before.FLAGS.check, ...words('-l= --selector= --strict')],
  operator: ['--interval='],
};

export const CHOSEN_SETTINGS = {
  ...before.CHOSEN_SETTINGS,
  MIN_AVAILABLE: '100%',
  MAX_HOLD_SECONDS: '86400',
  COOLDOWN_SECONDS: '86400',
  MAX_SURGE: '50%',
  OBSERVE_ONLY: 'true',
  MAX_SURGE_AHEAD_PODS: '100000',
};
export const { OTHER_SETTINGS } = before;

/** Labels, annotations, pod conditions, and the variables that only the operator or the login reads. */
export const MARKS = [
  ...before.MARKS,
  ...words(`
    added cooldown-seconds max-hold-seconds max-surge min-available observe-only secrets served-by surge-ahead`).map(
    (name) => `understudy.internal/${name}`,
  ),
  ...words('CREATE_TOKENS CREATE_CERTIFICATE SERVICE_ACCOUNT_DIR'),
];

/** Condition types, and the reasons of conditions and Events, by the feature's folder. */
export const REASONS = {
  eviction: [
    ...before.REASONS.eviction,
    ...words(`
      Waiting InvalidAnnotation ObserveOnly BudgetSyncFailed BudgetClosed EvictionRefused PinnedToNode TemplateTooLarge
      MaxSurgeTooLow SurgeStarted SurgeEnded EvictionHeld HoldExpired EvictionNotHeld CannotHelp WouldSurge
      EvictionWouldBeHeld`),
  ],
  volumes: [...before.REASONS.volumes, ...words('RequestRaised NoInspector')],
  resources: words('PodSized PodNotSized'),
  crashloop: [...before.REASONS.crashloop, ...words('CrashLoopEvicted CrashLoopNotEvicted')],
};

const BY_WORKLOAD = { namespace: [], workload: [] };

export const METRICS = {
  ...before.METRICS,
  understudy_hook_errors_total: ['counter', { route: [...OPEN_HOOKS, ...TOKEN_HOOKS] }],
  understudy_workload_surges_total: ['counter', { ...BY_WORKLOAD, mode: [] }],
  understudy_holds_total: ['counter', BY_WORKLOAD],
  understudy_hold_duration_seconds: ['histogram', { ...BY_WORKLOAD, outcome: [] }],
  understudy_blocked_pods: ['gauge', BY_WORKLOAD],
  understudy_degraded: ['gauge', { ...BY_WORKLOAD, reason: [] }],
};
