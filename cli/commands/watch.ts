import { setFlagsFromString } from 'node:v8';
import { formatDuration } from '../../core/duration.js';
import { Adapter } from '../../mcp-adapter/adapter.js';
import { createLogger } from '../../platform/log.js';
import { openProject } from '../../project/project.js';
import { startWatcher, type Watcher } from '../../watcher/index.js';
import { watchOptionsOf, type WatchFlags, type WatchOptions } from '../../watcher/options.js';
import { EXIT, print, printError, stopRequested, type CommonOptions, type ExitCode } from '../output.js';

/** Starts the watcher, and says so. It prints the receivers' names, and not their URLs, which are secrets. */
export async function startWatching(adapter: Adapter, options: WatchOptions): Promise<Watcher> {
  const { namespace } = await adapter.target();
  // In a terminal, a line of JSON would bury the command that an alert offers.
  const printAlert = process.stderr.isTTY
    ? (text: string) => {
        printError(`\n${text}`);
      }
    : undefined;
  const watcher = await startWatcher(adapter, options, createLogger(), printAlert);
  const receivers = ['the log', options.alertmanager && 'Alertmanager', options.webhook && 'the webhook'];
  print(
    `Watching the namespace "${namespace}". A cause that lasts ${formatDuration(options.forMs)} goes to: ${receivers.filter(Boolean).join(', ')}.`,
  );
  if (watcher.metricsUrl !== undefined) print(`The watcher's metrics are at ${watcher.metricsUrl}`);
  return watcher;
}

export async function watch(flags: CommonOptions & WatchFlags): Promise<ExitCode> {
  // A scan keeps little and discards much. On a large machine, V8 lets the heap grow fourfold before it collects.
  setFlagsFromString('--heap-growing-percent=50');
  const stopped = stopRequested();
  const project = openProject(flags.dir);
  const options = watchOptionsOf(flags, project.env());
  const adapter = new Adapter(project);
  // Wrong settings should stop a deployment. A Temporal that is down should not: that is an alert.
  project.settings();
  await adapter.temporal();
  const watcher = await startWatching(adapter, options);
  await stopped;
  await watcher.stop();
  return EXIT.ok;
}
