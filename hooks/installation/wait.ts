import { setTimeout as sleep } from 'node:timers/promises';

export interface Patience {
  deadline: number;
  report: (line: string) => void;
}

/** Asks `pending` what is still missing until it says nothing, reporting each new answer. */
export async function waitUntil(
  { deadline, report }: Patience,
  pending: () => Promise<string | undefined>,
  remedy: string,
): Promise<void> {
  for (let said = ''; ; await sleep(500)) {
    const missing = await pending();
    if (!missing) return;
    if (Date.now() >= deadline) throw new Error(`timed out waiting for ${missing}. ${remedy}`);
    if (missing !== said) report(`waiting for ${missing}`);
    said = missing;
  }
}
