/** Splits standard input into messages. The SDK's own reader stops for good at one that is too large. */
import { Transform } from 'node:stream';
import { LIMITS } from '../../core/limits.js';

const NEWLINE = 0x0a;
/** What is kept of each end of a line that is too large. */
const END_BYTES = 2000;

const SCALAR = String.raw`(?:"(?:[^"\\]|\\.)*"|-?\d+)`;
const MEMBER = String.raw`\s*"\w+"\s*:\s*${SCALAR}\s*`;
const ID = String.raw`\s*"id"\s*:\s*(${SCALAR})\s*`;
/** Only `params` can be large, so a request's id is among the short members before it, or those after it. */
const ID_AT_START = new RegExp(String.raw`^\s*\{(?:${MEMBER},)*?${ID},`);
const ID_AT_END = new RegExp(String.raw`,${ID}(?:,${MEMBER})*\}\s*$`);

function requestIdOf(start: Buffer, end: Buffer): string | number | undefined {
  const [, id] = ID_AT_START.exec(start.toString()) ?? ID_AT_END.exec(end.toString()) ?? [];
  try {
    return JSON.parse(id ?? '') as string | number;
  } catch {
    return undefined;
  }
}

/** Passes each line on as one chunk. A request that is over the limit is dropped as it comes, and reported by its id. */
export function wholeLines(onTooLarge: (id: string | number, bytes: number) => void): Transform {
  let parts: Buffer[] = [];
  let bytes = 0;
  /** Set while the line is over the limit. `parts` then holds only its end. */
  let start: Buffer | undefined;

  function add(part: Buffer): void {
    parts.push(part);
    bytes += part.length;
    if (bytes <= LIMITS.mcpMessageBytes) return;
    start ??= Buffer.concat(parts, END_BYTES);
    parts = [Buffer.concat(parts.slice(-END_BYTES)).subarray(-END_BYTES)];
  }

  function endLine(output: Transform): void {
    const line = Buffer.concat(parts);
    const id = start && requestIdOf(start, line);
    if (!start) output.push(line);
    else if (id !== undefined) onTooLarge(id, bytes);
    [parts, bytes, start] = [[], 0, undefined];
  }

  return new Transform({
    readableObjectMode: true,
    transform(chunk: Buffer, _encoding, done) {
      let from = 0;
      for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, from)) {
        add(chunk.subarray(from, at + 1));
        endLine(this);
        from = at + 1;
      }
      add(chunk.subarray(from));
      done();
    },
  });
}
