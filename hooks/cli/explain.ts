// `understudy explain NAME`: what the sync hook decides for one EvictionAutoScaler right now, and why.
import { type Scaler, SCALERS, type SyncRequest } from '../../schemas/eviction.js';
import { quote } from '../../schemas/validate.js';
import { MODE_REASONS } from '../eviction/surge/mode.js';
import { decide } from '../eviction/surge/policy.js';
import { observe } from '../eviction/surge/situation.js';
import { connect, type Connection } from '../kube/connect.js';
import { conditionOf, isReady } from '../kube/pods.js';
import { Snapshot } from './snapshot.js';
import { printJson, printTable } from './terminal.js';

export async function explain(
  name: string,
  options: Connection & { namespace?: string; request?: boolean },
): Promise<void> {
  const { kube, ...context } = await connect(options);
  const namespace = options.namespace ?? context.namespace;
  const scaler = await kube.get<Scaler>({ ...SCALERS, namespace, name });
  if (!scaler) throw new Error(`there is no EvictionAutoScaler ${quote(name)} in the namespace ${namespace}: pass -n`);

  const now = Date.now();
  const request = await new Snapshot(kube).syncRequest(scaler, now);
  if (options.request) printJson(request, redact);
  else printTable(describe(request, now));
}

function describe(request: SyncRequest, now: number): string[][] {
  const { scaler, budget, target, pods, displaced, isDisplaced, isBlind, desiredHealthy, size, need } = observe(
    request,
    now,
  );
  const { status, resyncAfterSeconds } = decide(request, now);
  const ready = conditionOf({ status }, 'Ready');
  const staying = pods.filter((pod) => isReady(pod) && !isDisplaced(pod)).length;
  const reasons: Record<string, string> = MODE_REASONS;
  const rows = {
    Decision: `${ready?.reason}: ${ready?.message}`,
    Mode: `${status.mode}, because ${reasons[status.modeReason ?? ''] ?? status.modeReason}`,
    Budget: budget && `allows ${budget.status?.disruptionsAllowed ?? 0} disruptions now`,
    Target: target && `${target.key}, baseline ${target.baseline}, desired ${status.desiredReplicas}`,
    Displaced:
      displaced.map(({ pod }) => pod.metadata.name).join(', ') || 'no pod has an eviction attempt inside the cooldown',
    Need:
      !isBlind && `${need} = min(${desiredHealthy} desired healthy, ${size} replicas) - ${staying} Ready and staying`,
    'Stand-ins': status.standIns?.map(({ name, phase }) => `${name} (${phase})`).join(', '),
    'Next sync': resyncAfterSeconds ? `in ${Math.ceil(resyncAfterSeconds)} s, or on a change` : 'on a change',
    Warning:
      scaler.status?.observedGeneration !== scaler.metadata.generation &&
      'the stored status is behind the spec: if that lasts, Metacontroller is not reaching the hook',
  };
  return Object.entries(rows).flatMap(([title, text]) => (text ? [[`${title}:`, text]] : []));
}

/** Variables hold secrets, and so do the annotations in which tools keep a copy of the whole object. */
function redact(key: string, value: unknown): unknown {
  if (key === 'managedFields') return undefined;
  if (typeof value === 'string' && /last-applied|"env"/.test(key + value)) return 'REDACTED';
  if (key !== 'env' || !Array.isArray(value)) return value;
  return (value as object[]).map((variable) => ('value' in variable ? { ...variable, value: 'REDACTED' } : variable));
}
