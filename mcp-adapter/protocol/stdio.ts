import type { Logger } from 'pino';
import type { Adapter } from '../adapter.js';
import type { Caller } from '../caller.js';
import type { ToolSet } from '../catalog/tool-sets.js';
import { routeStdio } from './stdio-router.js';

/** Time for the list of tools to go out, and for a client that wanted only that to leave. */
const PRELOAD_AFTER_MS = 100;

/** Serves one client on standard input and output, until the client closes its end. */
export async function serveStdio(adapter: Adapter, caller: Caller, toolSets?: readonly ToolSet[]): Promise<void> {
  let logger: Promise<Logger> | undefined;
  const log = (): Promise<Logger> =>
    (logger ??= import('../../platform/log.js').then(({ createLogger }) => createLogger()));
  // A project's TypeScript is loaded here, and one stray line of its output would break the protocol.
  globalThis.console = new console.Console(process.stderr);

  // The transport adds a listener for each reply that waits for the pipe, and many waits can end at once.
  process.stdout.setMaxListeners(0);

  const stopping = new AbortController();
  const calls = new Set<Promise<unknown>>();
  const options = {
    adapter,
    caller,
    log,
    namespace: (await adapter.target()).namespace,
    stopping: stopping.signal,
    calls,
    toolSets,
    announcesToolChanges: true,
    // Preload while the model thinks about its first call. If the load fails, that call reports the error.
    onToolsListed: () => setTimeout(() => void adapter.preload().catch(() => undefined), PRELOAD_AFTER_MS).unref(),
  };
  const ended = new Promise((resolve) => {
    process.stdin.once('end', resolve).once('close', resolve).on('error', resolve);
    process.stdout.on('error', resolve);
  });
  await routeStdio(options);
  await ended;
  // A script may write its requests and close its end, and still read the answers.
  await new Promise(setImmediate);
  stopping.abort();
  // A promise that settles may add another, as when a request waited for its SDK to load.
  do {
    await Promise.all(calls);
    await new Promise(setImmediate);
  } while (calls.size > 0);
}
