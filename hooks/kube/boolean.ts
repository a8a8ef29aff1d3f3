import { BadInput, quote } from '../../schemas/validate.js';

/** Reads a switch as people type it, in an annotation or a setting. Blank means unset. */
export function parseBoolean(text: string | undefined, subject: string): boolean | undefined {
  const word = text?.trim().toLowerCase();
  if (!word) return undefined;
  if (['true', 't', '1', 'yes', 'on'].includes(word)) return true;
  if (['false', 'f', '0', 'no', 'off'].includes(word)) return false;
  throw new BadInput(`${subject} must be "true" or "false", not ${quote(word)}`);
}
