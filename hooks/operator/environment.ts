// The variables that the service's container gets.
import { CONFIG_MAP } from '../installation/names.js';
import { readSecret } from '../installation/secrets.js';
import type { Kube } from '../kube/client.js';

export type Variables = Record<string, string>;

interface Source {
  name: string;
  key?: string;
  optional?: boolean;
}

export interface Container {
  name: string;
  env?: { name: string; value?: string; valueFrom?: { configMapKeyRef?: Source; secretKeyRef?: Source } }[];
  envFrom?: { prefix?: string; configMapRef?: Source; secretRef?: Source }[];
}

export interface Environment {
  all: Variables;
  /** From Secrets, and from ConfigMaps other than `understudy`. */
  fromElsewhere: Variables;
}

/** Reads them as the kubelet does: a later source overrides an earlier one, and `env` overrides them all. */
export async function readEnvironment(kube: Kube, namespace: string, containers: Container[]): Promise<Environment> {
  const { env = [], envFrom = [] } = containers.find(({ name }) => name === 'understudy') ?? {};
  const environment: Environment = { all: {}, fromElsewhere: {} };

  async function add(secret: Source | undefined, configMap: Source | undefined, nameOf: (key: string) => string) {
    const { name = '', key, optional } = secret ?? configMap ?? {};
    const title = `${secret ? 'secret' : 'configmap'}/${name}`;
    const data = await (secret ? readSecret : readConfigMap)(kube, namespace, name);
    if (!data && !optional) throw new Error(`there is no ${title} yet`);
    const entries = Object.entries(data ?? {}).filter(([candidate]) => !key || candidate === key);
    if (key && entries.length === 0 && !optional) throw new Error(`${title} has no key ${key}`);
    for (const [found, value] of entries) {
      environment.all[nameOf(found)] = value;
      if (secret || name !== CONFIG_MAP.name) environment.fromElsewhere[nameOf(found)] = value;
    }
  }

  for (const { prefix = '', secretRef, configMapRef } of envFrom) {
    await add(secretRef, configMapRef, (key) => prefix + key);
  }
  for (const { name, value = '', valueFrom: { secretKeyRef, configMapKeyRef } = {} } of env) {
    // A field of the pod differs from pod to pod, so it counts as empty.
    if (secretKeyRef || configMapKeyRef) await add(secretKeyRef, configMapKeyRef, () => name);
    else environment.all[name] = value;
  }
  return environment;
}

async function readConfigMap(kube: Kube, namespace: string, name: string): Promise<Variables | undefined> {
  const configMap = await kube.get<{ data?: Variables }>({ ...CONFIG_MAP, namespace, name });
  return configMap && (configMap.data ?? {});
}
