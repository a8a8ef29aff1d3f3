import { parseAllDocuments, stringify } from 'yaml';

// Kubernetes reads YAML 1.1, where a bare `on` or `no` is a boolean.
const version = '1.1';

export const toYaml = (documents: object[]) =>
  documents
    .map((document) => stringify(document, { version, aliasDuplicateObjects: false, lineWidth: 120 }))
    .join('---\n');

export function fromYaml(text: string): unknown[] {
  return parseAllDocuments(text, { version }).map((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() as unknown;
  });
}
