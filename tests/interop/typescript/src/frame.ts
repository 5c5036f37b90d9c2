// The big-endian u16 length that goes before every message.

import { Uint8ArrayList } from "uint8arraylist";

export const PREFIX_LENGTH = 2;
export const MAX_FRAME_LENGTH = 0xffff;

export function withLength(body: Uint8Array): Uint8ArrayList {
  const prefix = Buffer.alloc(PREFIX_LENGTH);
  prefix.writeUInt16BE(body.length);
  return new Uint8ArrayList(prefix, body);
}

/** Removes and yields each whole frame at the front of `buffer`. */
export function* takeFrames(buffer: Uint8ArrayList): Generator<Uint8Array> {
  while (buffer.byteLength >= PREFIX_LENGTH) {
    const end = PREFIX_LENGTH + buffer.getUint16(0, false);
    if (buffer.byteLength < end) return;
    const body = buffer.slice(PREFIX_LENGTH, end);
    buffer.consume(end);
    yield body;
  }
}
