import { X509Certificate } from 'node:crypto';
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export type RouteMetrics = ReturnType<typeof routeMetrics>;

/** Latency and errors by route. A label is the name of a route, never anything that the caller sent. */
export function routeMetrics(registry: Registry, kind: 'hook' | 'webhook') {
  const common = { labelNames: ['route'], registers: [registry] };
  return {
    duration: new Histogram({
      name: `understudy_${kind}_duration_seconds`,
      help: `Time taken to answer a ${kind} request.`,
      buckets: [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 10],
      ...common,
    }),
    errors: new Counter({
      name: `understudy_${kind}_errors_total`,
      help:
        kind === 'hook' ? 'Hook requests refused or failed.' : 'Webhook requests refused, or allowed after a failure.',
      ...common,
    }),
  };
}

export function expiryMetric(registry: Registry): (certificate: string) => void {
  const gauge = new Gauge({
    name: 'understudy_certificate_expiry_timestamp_seconds',
    help: 'When the certificate in use expires.',
    registers: [registry],
  });
  return (certificate) => gauge.set(Date.parse(new X509Certificate(certificate).validTo) / 1000);
}
