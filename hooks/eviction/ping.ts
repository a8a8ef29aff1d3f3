// Signs of life for the command line. Webhooks fail open and controllers fail quietly, so nothing else gives any.
import type { Verdict } from '../../schemas/admission.js';

/** An Eviction with this annotation gets it back as a warning. */
export const PING = 'understudy.internal/ping';
/** With this value, a second warning says how long ago Metacontroller last called the heartbeat hook. */
export const HEARTBEAT = 'heartbeat';

/** A ping is never marked, so each entry of the webhook answers it. */
export function answerPing(value: string, entry: string, heartbeatAgeMs: number | undefined): Verdict {
  const heartbeat = value === HEARTBEAT ? [`${HEARTBEAT} ${heartbeatAgeMs ?? 'never'}`] : [];
  // The next ping must be routed anew, since Metacontroller may be calling another replica.
  return { warnings: [PING, `entry ${entry}`, ...heartbeat], closeConnection: true };
}

/** Which of `primary`, `standby` and `any` have answered. */
export const entriesIn = (warning: string) => [...warning.matchAll(/entry (\w+)/g)].map(([, entry = '']) => entry);

export function heartbeatAgeIn(warning: string): number | undefined {
  const ages = [...warning.matchAll(new RegExp(`${HEARTBEAT} (\\d+)`, 'g'))].map(([, digits]) => Number(digits));
  return ages.length > 0 ? Math.min(...ages) : undefined;
}
