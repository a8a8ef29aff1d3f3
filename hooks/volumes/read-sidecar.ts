// Usage from a pod's sidecar. Whoever owns the pod controls the answer, so it counts only for that pod's own claims.
import { isIPv6 } from 'node:net';
import { quote } from '../../schemas/validate.js';
import { DiskReport } from '../../schemas/volumes.js';
import type { MountingPod } from '../../schemas/volumes-kubernetes.js';
import { DISK_PATH, DISK_PORT } from './disk-protocol.js';
import { getJson } from './get-json.js';
import { aboutPod, type Reason } from './notes.js';
import { mountedClaims } from './opt-in.js';
import { hasSidecar, obstacleIn, sidecarIsStarting } from './sidecar.js';
import { gaugeOf, type Usage } from './usage.js';

const LIMITS = { timeoutMs: 3000, maxBytes: 64 * 1024 };

export async function readSidecar(pod: MountingPod, now: number): Promise<Usage> {
  const fail = (reason: Reason, text: string) => ({ samples: [], notes: [aboutPod(pod, reason, text)] });
  const obstacle = obstacleIn(pod.spec);
  if (obstacle) return fail('NoSidecar', obstacle);
  if (!hasSidecar(pod.spec)) return fail('NoSidecar', 'it was created without the sidecar: recreate it');

  const ip = pod.status?.podIP;
  if (!ip) return { samples: [], notes: [] };
  try {
    const url = new URL(`http://${isIPv6(ip) ? `[${ip}]` : ip}:${DISK_PORT}${DISK_PATH}`);
    return usageIn(await getJson(url, DiskReport, LIMITS), pod, now);
  } catch (error) {
    // A pod has its address before its sidecar has started.
    if (pod.status?.phase === 'Pending' || sidecarIsStarting(pod, now)) return { samples: [], notes: [] };
    return fail('UsageUnavailable', `reading its sidecar on port ${DISK_PORT} failed: ${(error as Error).message}`);
  }
}

function usageIn(report: DiskReport, pod: MountingPod, takenAt: number): Usage {
  const mounts = mountedClaims(pod.spec);
  const usage: Usage = { samples: [], notes: [] };

  for (const claim of mounts.keys()) {
    const entry = report.find(({ pvc_name }) => pvc_name === claim);
    const bytes = gaugeOf(entry?.all_bytes, entry?.free_bytes ?? 0);
    if (entry && bytes && !entry.error) {
      usage.samples.push({ claim, takenAt, bytes, inodes: gaugeOf(entry.all_inodes, entry.free_inodes ?? 0) });
    } else {
      const fault = entry?.error ? `the error ${quote(entry.error)}` : entry ? 'impossible figures' : 'nothing';
      usage.notes.push(aboutPod(pod, 'UsageUnavailable', `its sidecar reports ${fault} for claim ${claim}`));
    }
  }

  const stray = report.find(({ pvc_name }) => !mounts.has(pvc_name));
  if (stray) {
    const text = `its sidecar reports claim ${quote(stray.pvc_name)}, which the pod does not mount`;
    usage.notes.push(aboutPod(pod, 'ClaimNotMounted', text));
  }
  return usage;
}
