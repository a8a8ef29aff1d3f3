// What happened to each workload, and to the cluster, so that a dip can be explained.
const BEFORE_MS = 45_000;
const AFTER_MS = 5000;

export function newHistory() {
  const entries = [];
  return {
    /** With no workload, it concerns them all. */
    note: (workload, text) => entries.push({ at: Date.now(), workload, text }),

    /** The lines around a dip, oldest first. They include the service's log lines and writes that name the workload. */
    around({ workload, at: dipAt }, cluster) {
      const isNamed = (text = '') => new RegExp(`\\b${workload.name}\\b`).test(text);
      const logged = cluster.service
        .logs()
        .split('\n')
        .filter((line) => line.startsWith('{') && isNamed(line))
        .map((line) => ({ at: new Date(JSON.parse(line).time).getTime(), text: `log: ${line}` }));
      const writes = cluster.plane
        .requests()
        .filter(({ name, verb, resource }) => isNamed(name) && verb !== 'get' && resource !== 'events')
        .filter(({ by, hasFailedOpen }) => by !== 'peer' || hasFailedOpen)
        .map(({ at, endedAt, by, verb, resource, subresource = '', name, code, hasFailedOpen }) => ({
          at,
          text: `${by === 'peer' ? 'the drainer' : by}: ${verb} ${resource}/${name} ${subresource} → ${code} after ${endedAt - at} ms${hasFailedOpen ? ', and a webhook failed open' : ''}`,
        }));
      return [...entries.filter((entry) => (entry.workload ?? workload) === workload), ...logged, ...writes]
        .filter(({ at }) => at > dipAt - BEFORE_MS && at < dipAt + AFTER_MS)
        .sort((a, b) => a.at - b.at)
        .map(({ at, text }) => `  ${((at - dipAt) / 1000).toFixed(2).padStart(6)} s  ${text}`);
    },
  };
}
