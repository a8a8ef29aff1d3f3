// Sets the fields that manifests/fields.yaml names. The chart does the same with the same table.
import { type Manifest, readFile } from '../../installation/manifests.js';

type Tree = Record<string, unknown>;

export function setFields(manifests: Manifest[], values: Tree): void {
  const [{ groups }] = readFile('fields.yaml') as [{ groups: { objects: string; fields: Record<string, string> }[] }];
  for (const { objects, fields } of groups) {
    const chosen = manifests.filter(({ kind, metadata }) => RegExp(`^${objects}$`).test(`${kind}/${metadata.name}`));
    for (const [path, name] of Object.entries(fields)) {
      const value = name.split('.').reduce<unknown>((parent, key) => (parent as Tree | undefined)?.[key], values);
      if (value) for (const manifest of chosen) setField(manifest, path.split(' '), value);
    }
  }
}

/** No option of `install` gives a list, so there is no step `+` here. */
function setField(parent: Tree | Tree[], [step = '', ...rest]: string[], value: unknown): void {
  if (Array.isArray(parent)) {
    const items = parent.filter((item, index) => ['*', String(index), item.name].includes(step));
    for (const item of items) setField(item, rest, value);
  } else if (rest.length > 0) {
    setField((parent[step] ??= {}) as Tree, rest, value);
  } else if (typeof value === 'object') {
    parent[step] = { ...(parent[step] as Tree), ...value };
  } else {
    // A variable's value is always text.
    parent[step] = step === 'value' ? String(value as number) : value;
  }
}
