// What a Service's callers would see: its ready endpoints.
const SLICES = { apiVersion: 'discovery.k8s.io/v1', resource: 'endpointslices' };

export const service = (namespace, name) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace, name },
  spec: { selector: { app: name }, ports: [{ port: 80 }] },
});

/** Calls `onChange(name, ready)` whenever an EndpointSlice changes. With no namespace, it watches them all. */
export async function watchEndpoints(cluster, namespace, onChange) {
  const bySlice = new Map();
  await cluster.watch({ ...SLICES, namespace }, (current, previous) => {
    const { uid, labels } = (current ?? previous).metadata;
    const name = labels['kubernetes.io/service-name'];
    const slices = bySlice.get(name) ?? new Map();
    bySlice.set(name, slices.set(uid, current?.endpoints?.filter(({ conditions }) => conditions.ready).length ?? 0));
    onChange(
      name,
      [...slices.values()].reduce((sum, count) => sum + count),
    );
  });
}
