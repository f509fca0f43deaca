import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../core/json.js';
import type { Adapter } from '../../mcp-adapter/adapter.js';
import { printError } from '../output.js';

/** Whoever started `dev` is waiting for a first run, which should not share the cores with the loading of the watcher. */
const START_AFTER_MS = 3000;

/** Starts the watcher after a delay, unless `signal` aborts first. Returns a function that stops it. */
export function watchForFaults(adapter: Adapter, log: Logger, signal: AbortSignal): () => Promise<void> {
  const starting = delay(START_AFTER_MS, undefined, { signal })
    .then(async () => {
      const [{ startWatcher }, { watchOptionsOf }] = await Promise.all([
        import('../../watcher/index.js'),
        import('../../watcher/options.js'),
      ]);
      return startWatcher(adapter, watchOptionsOf({}, adapter.project.env()), log);
    })
    .catch((error: unknown) => {
      if (!signal.aborted) printError(`The fault watcher is not running: ${messageOf(error)}`);
    });
  return async () => (await starting)?.stop();
}
