import { Counter, type Registry } from 'prom-client';

export type VolumeMetrics = ReturnType<typeof volumeMetrics>;

export function volumeMetrics(registry: Registry) {
  const counter = (name: string, help: string, labelNames: string[] = []) =>
    new Counter({ name: `understudy_volume_${name}_total`, help, labelNames, registers: [registry] });
  return {
    reads: counter('reads', 'Reads of a sidecar, and queries to Prometheus.', ['source', 'result']),
    findings: counter('findings', "What an inspector's syncs found about a pod or a claim.", ['reason']),
    requests: counter('growth_requests', 'Raised storage requests that were passed on to the API server.'),
    sidecars: counter('sidecars', 'New pods that got a sidecar, or a warning instead.', ['outcome']),
  };
}
