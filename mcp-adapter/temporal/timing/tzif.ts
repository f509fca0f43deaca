/** Writes a zone as a TZif file (RFC 8536), which is how Temporal takes a definition of one's own. */
import type { Zone } from '../../../platform/time-zones.js';

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

function int64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes;
}

/** A header and its data. The first offset holds before the first transition. */
function block(offsets: readonly number[], transitions: readonly { at: number; offset: number }[]): Buffer {
  const abbreviation = Buffer.from('LOC\0');
  // Those of UT indicators, standard indicators and leap seconds come first.
  const counts = [0, 0, 0, transitions.length, offsets.length, abbreviation.length];
  return Buffer.concat([
    Buffer.from('TZif2'.padEnd(20, '\0')),
    ...counts.map(int32),
    ...transitions.map(({ at }) => int64(at / 1000)),
    Buffer.from(transitions.map(({ offset }) => offsets.indexOf(offset))),
    // Each offset is followed by a summer time flag and its abbreviation's index.
    ...offsets.flatMap((offset) => [int32(offset / 1000), Buffer.from([0, 0])]),
    abbreviation,
  ]);
}

export function toTzif({ firstOffset, changes }: Zone): Buffer {
  const transitions = changes.map(({ at, to }) => ({ at, offset: to - at }));
  const offsets = [...new Set([firstOffset, ...transitions.map(({ offset }) => offset)])];
  // The format begins with a block for 32-bit readers, which may be empty, and ends with an optional rule for later years.
  return Buffer.concat([block([firstOffset], []), block(offsets, transitions), Buffer.from('\n\n')]);
}
