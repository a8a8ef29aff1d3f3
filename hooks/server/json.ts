import { BadInput } from '../../schemas/validate.js';
import { Refusal } from './refusal.js';

/** A request for 5,000 pods has about a million. Parsed, each takes 50 bytes or more, whatever its size as text. */
const MAX_CONTAINERS = 3_000_000;

export function parseJson(body: Buffer): unknown {
  if (body.length > MAX_CONTAINERS && countOpenings(body) > MAX_CONTAINERS) {
    throw new Refusal(413, `the body holds more than ${MAX_CONTAINERS} JSON values that are objects or arrays`);
  }
  try {
    // Windows tools write a byte order mark, and PowerShell writes UTF-16.
    const text = body.toString(body[0] === 0xff && body[1] === 0xfe ? 'utf16le' : 'utf8');
    return JSON.parse(text.startsWith('\uFEFF') ? text.slice(1) : text);
  } catch (error) {
    // V8 may quote the body, and the message goes into the log.
    throw new BadInput(`the body is not JSON: ${(error as Error).message.replace(/(^|, )(\.\.\.)?".*/s, '')}`);
  }
}

function countOpenings(body: Buffer): number {
  let total = 0;
  // `[` and `{` differ in one bit.
  for (let index = 0; index < body.length; index++) if (((body[index] ?? 0) | 0x20) === 0x7b) total++;
  return total;
}
