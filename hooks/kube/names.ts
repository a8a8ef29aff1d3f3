import { hash } from 'node:crypto';

export const keyOf = ({ metadata: { namespace, name } }: { metadata: { namespace?: string; name: string } }) =>
  namespace ? `${namespace}/${name}` : name;

/** Hex digits that stand for `text` where it is too long, or has characters that a name or a label may not. */
export const digest = (text: string, length: number) => hash('sha256', text).slice(0, length);
