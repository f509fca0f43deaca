/** Splits MCP's stdio into messages. The SDK's own reader ends the connection at one that is too large. */
import { LIMITS } from '../core/limits.js';

const NEWLINE = 0x0a;
/** What is kept of each end of a line that is too large. */
const END_BYTES = 2000;

const SCALAR = String.raw`(?:"(?:[^"\\]|\\.)*"|-?\d+)`;
const MEMBER = String.raw`\s*"\w+"\s*:\s*${SCALAR}\s*`;
const ID = String.raw`\s*"id"\s*:\s*(${SCALAR})\s*`;
/** Only the params, result or error can be large, so a message's id is among the short members before or after that. */
const ID_AT_START = new RegExp(String.raw`^\s*\{(?:${MEMBER},)*?${ID},`);
const ID_AT_END = new RegExp(String.raw`,${ID}(?:,${MEMBER})*\}\s*$`);

function idOf(start: Buffer, end: Buffer): string | number | undefined {
  const [, id] = ID_AT_START.exec(start.toString()) ?? ID_AT_END.exec(end.toString()) ?? [];
  try {
    return JSON.parse(id ?? '') as string | number;
  } catch {
    return undefined;
  }
}

interface LineHandlers {
  readonly onLine: (line: Buffer) => void;
  /** A line that is over the limit is dropped as it comes. It is reported if it has an id. */
  readonly onTooLarge: (id: string | number, bytes: number) => void;
}

/** Returns the function that takes the stream's chunks. */
export function lineSplitter({ onLine, onTooLarge }: LineHandlers): (chunk: Buffer) => void {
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

  function endLine(): void {
    const line = Buffer.concat(parts);
    const id = start && idOf(start, line);
    if (!start) onLine(line);
    else if (id !== undefined) onTooLarge(id, bytes);
    [parts, bytes, start] = [[], 0, undefined];
  }

  return (chunk) => {
    let from = 0;
    for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, from)) {
      add(chunk.subarray(from, at + 1));
      endLine();
      from = at + 1;
    }
    add(chunk.subarray(from));
  };
}
