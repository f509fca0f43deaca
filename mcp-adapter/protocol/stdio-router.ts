/** Lets a client of either kind of revision speak on standard input and output. */
import { PassThrough } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { lineSplitter } from '../../platform/mcp-lines.js';
import { createLegacyServer } from './legacy-server.js';
import { INVALID_REQUEST } from './protocol-error.js';
import { isModern } from './revision.js';
import type { ServerOptions } from './service.js';

/** One server's view of the shared transport. It sends directly, and receives only the messages routed to it. */
function channelOn(wire: Transport): Transport {
  return { start: () => Promise.resolve(), close: () => Promise.resolve(), send: (message) => wire.send(message) };
}

/** Routes each message separately, since a client may ask `server/discover` and then choose `initialize` after all. */
export async function routeStdio(options: ServerOptions): Promise<void> {
  function onTooLarge(id: string | number, bytes: number): void {
    const message = `TOO_LARGE: The request is ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.mcpMessageBytes)}. Pass a file path or a URL instead.`;
    void wire.send({ jsonrpc: '2.0', id, error: { code: INVALID_REQUEST, message } });
  }
  // Object mode keeps each line a chunk of its own, so that two never add up to more than the limit.
  const lines = new PassThrough({ objectMode: true });
  const wire = new StdioServerTransport(lines, process.stdout, { maxBufferSize: LIMITS.mcpMessageBytes });
  const legacy = channelOn(wire);
  await createLegacyServer(options).connect(legacy);

  let modern: Promise<Transport> | undefined;
  function startModern(): Promise<Transport> {
    const channel = channelOn(wire);
    const started = import('./modern-server.js').then(({ serveModernStdio }) => {
      serveModernStdio(options, channel);
      return channel;
    });
    // A script may close its end while the SDK still loads.
    options.calls.add(started);
    void started.then(() => options.calls.delete(started));
    return started;
  }

  wire.onmessage = (message) => {
    const isForModern = isModern(message);
    if (isForModern) modern ??= startModern();
    else legacy.onmessage?.(message);
    // A cancellation need not name its revision, and a server ignores one for a request that it does not have.
    const isCancellation = 'method' in message && message.method === 'notifications/cancelled';
    if (isForModern || isCancellation) void modern?.then((channel) => channel.onmessage?.(message));
  };
  await wire.start();
  process.stdin.on('data', lineSplitter({ onLine: (line) => lines.write(line), onTooLarge }));
}
