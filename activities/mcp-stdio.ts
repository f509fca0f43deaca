/** The SDK's stdio transport, changed to survive a response that is too large. */
import { ReadBuffer } from '@modelcontextprotocol/client';
import { StdioClientTransport, type StdioServerParameters } from '@modelcontextprotocol/client/stdio';
import { formatBytes, LIMITS } from '../core/limits.js';
import { lineSplitter } from '../platform/mcp-lines.js';
import { ANSWER_TOO_LARGE } from './mcp-failure.js';

/** Replaces an oversized response with an error, so that only its own call fails. */
class ReadBufferWithLineLimit extends ReadBuffer {
  readonly #split = lineSplitter({
    onLine: (line) => {
      super.append(line);
    },
    onTooLarge: (id, bytes) => {
      const message = `Its answer is ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.mcpMessageBytes)}`;
      super.append(
        Buffer.from(`${JSON.stringify({ jsonrpc: '2.0', id, error: { code: ANSWER_TOO_LARGE, message } })}\n`),
      );
    },
  });

  constructor() {
    super({ maxBufferSize: Infinity });
  }

  override append(chunk: Buffer): void {
    this.#split(chunk);
  }
}

export function stdioTransport(server: StdioServerParameters): StdioClientTransport {
  // The SDK has no option for its reader. test/mcp-adapter/large-messages.slow.ts fails if it renames this field.
  return Object.assign(new StdioClientTransport(server), { _readBuffer: new ReadBufferWithLineLimit() });
}
