// Reads a large JSON text once, building no value: checks its limits, and finds where it can be cut into pieces.
// It leaves most of the syntax to JSON.parse, which later gets every byte but the brackets and commas at the cuts.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { BadInput } from '../../schemas/validate.js';
import { Refusal } from './refusal.js';

/** A request for 5,000 pods of 10 KiB each has about 2 million. */
const MAX_VALUES = 4_000_000;
/** More labels than fit on one Kubernetes object. */
const MAX_KEYS = 250_000;
/** The API server takes objects of 10,000 levels. With a lower limit, one tenant's pod could fail a shared request. */
const MAX_DEPTH = 10_100;
const BYTES_PER_TURN = 2 ** 20;

const [QUOTE, COMMA, BACKSLASH] = [0x22, 0x2c, 0x5c];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** An array or an object that is larger than one piece. */
export interface Outline {
  isArray: boolean;
  pieces: Piece[];
}

/** The bytes of one or more whole members. With `value`, it is one member, and the bytes are those before its value. */
export interface Piece {
  from: number;
  to: number;
  value?: Outline;
}

/** An array or an object whose end has not been read yet. */
interface Open extends Outline {
  openedAt: number;
  /** Where the next piece starts. */
  from: number;
  /** Where the current member starts. */
  memberAt: number;
  commas: number;
  /** The current member is in `pieces` already, so only a comma or the end may follow. */
  isMemberDone: boolean;
}

export const notJson = (position: number) => new BadInput(`the body is not JSON near byte ${position}`);

/** The outline of an array that holds the whole text as its one member. */
export async function outline(text: Buffer, pieceBytes: number): Promise<Outline> {
  const reader = new Reader(text, pieceBytes);
  while (reader.position < text.length) {
    reader.readUpTo(Math.min(reader.position + BYTES_PER_TURN, text.length));
    await nextTurn();
  }
  return reader.finish();
}

class Reader {
  position = 0;
  private values = 0;
  private current = opened(-1, true);
  private readonly outer: Open[] = [];

  constructor(
    private readonly text: Buffer,
    private readonly pieceBytes: number,
  ) {}

  readUpTo(end: number): void {
    const { text } = this;
    let at = this.position;
    for (; at < end; at++) {
      const byte = text[at] ?? 0;
      if (byte === QUOTE) at = endOfString(text, at);
      else if (byte === COMMA) this.comma(at);
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) this.open(at, byte === OPEN_ARRAY);
      else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) this.close(at, byte === CLOSE_ARRAY);
    }
    this.position = at;
    if (this.values > MAX_VALUES) throw new Refusal(413, `the body holds more than ${MAX_VALUES} JSON values`);
  }

  finish(): Outline {
    if (this.outer.length > 0) throw notJson(this.text.length);
    this.endPiece(this.text.length);
    return this.current;
  }

  private open(at: number, isArray: boolean): void {
    if (this.outer.length >= MAX_DEPTH) throw new BadInput(`the body is nested too deeply: over ${MAX_DEPTH} levels`);
    this.outer.push(this.current);
    this.current = opened(at, isArray);
  }

  private comma(at: number): void {
    const { current } = this;
    if (this.outer.length === 0) throw notJson(at);
    this.values++;
    current.commas++;
    if (!current.isArray && current.commas >= MAX_KEYS) {
      throw new Refusal(413, `an object in the body has more than ${MAX_KEYS} keys`);
    }
    if (current.isMemberDone || at - current.from > this.pieceBytes) this.endPiece(at);
    current.memberAt = at + 1;
  }

  private close(at: number, isArray: boolean): void {
    const inner = this.current;
    const parent = this.outer.pop();
    if (!parent || inner.isArray !== isArray) throw notJson(at);
    // The last member has no comma after it.
    if (at > inner.openedAt + 1) this.values++;

    if (at - inner.openedAt > this.pieceBytes) {
      this.endPiece(at);
      if (parent.isMemberDone) throw notJson(inner.openedAt);
      if (parent.memberAt > parent.from) parent.pieces.push({ from: parent.from, to: parent.memberAt - 1 });
      parent.pieces.push({ from: parent.memberAt, to: inner.openedAt, value: inner });
      parent.from = at + 1;
      parent.isMemberDone = true;
    }
    this.current = parent;
  }

  private endPiece(at: number): void {
    const { current, text } = this;
    if (!current.isMemberDone) current.pieces.push({ from: current.from, to: at });
    else if (/[^ \t\r\n]/.test(text.toString('latin1', current.from, at))) throw notJson(current.from);
    current.from = at + 1;
    current.isMemberDone = false;
  }
}

function opened(at: number, isArray: boolean): Open {
  return { isArray, pieces: [], openedAt: at, from: at + 1, memberAt: at + 1, commas: 0, isMemberDone: false };
}

function endOfString(text: Buffer, openedAt: number): number {
  let at = openedAt + 1;
  while (at < text.length && text[at] !== QUOTE) at += text[at] === BACKSLASH ? 2 : 1;
  return at;
}
