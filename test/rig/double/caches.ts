import { until } from '../processes.js';
import { watch } from '../watch.js';

/** One shared cache for each kind, started when it is first asked for. */
export class Caches {
  caches = new Map();
  listeners = new Set();

  constructor(access) {
    this.access = access;
  }

  of({ apiVersion, resource }) {
    const key = `${apiVersion}/${resource}`;
    if (!this.caches.has(key)) {
      const address = { apiVersion, resource };
      const notify = (current, previous) => this.listeners.forEach((listener) => listener(address, current, previous));
      this.caches.set(
        key,
        until(key, () => watch(this.access, address, notify), 3600),
      );
    }
    return this.caches.get(key);
  }

  /** `{'Kind.apiVersion': {key: object}}`, as hook version v2 has it, of the objects that pass `test`. */
  async groups(rules, test) {
    const groups = {};
    for (const rule of rules) {
      const { kind, objects } = await this.of(rule);
      const group = (groups[`${kind}.${rule.apiVersion}`] ??= {});
      for (const [key, object] of objects) if (test(object, rule)) group[key] = object;
    }
    return groups;
  }
}
