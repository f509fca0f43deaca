import { hasCode } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import type { Adapter } from '../../mcp-adapter/adapter.js';
import { syncSchedules } from '../../mcp-adapter/operations/schedules/sync.js';
import { awaitDevCode } from '../../project/dev/code.js';
import { formatInvalid, loadFlows } from '../../project/flows/index.js';
import { print, printError } from '../output.js';
import { syncedText } from '../render/sync.js';
import { watch } from './watch.js';

const RETRY_MS = 5000;

/** Keeps the schedules of dev's Temporal as the flows declare them, until `signal` aborts. */
export function keepSchedulesSynced(adapter: Adapter, signal: AbortSignal): Promise<void> {
  const { project } = adapter;
  let lastFaults: readonly string[] = [];
  let retryAt = Infinity;
  let current: { readonly flows: unknown } | undefined;

  /** An error that persists is reported only once. */
  function report(faults: readonly string[]): void {
    for (const fault of faults) if (!lastFaults.includes(fault)) printError(fault);
    lastFaults = faults;
  }

  async function sync(): Promise<void> {
    retryAt = Date.now() + RETRY_MS;
    // A new TypeScript flow must not fire before the worker has it.
    await awaitDevCode(project, signal);
    if (signal.aborted) return;
    // This Temporal keeps its database in the project's folder, so the folder cannot be the wrong one.
    const { schedules, invalid } = await syncSchedules(await adapter.temporal(), project, { prune: true });
    if (!schedules.some(({ change }) => change === 'fail')) retryAt = Infinity;
    const unapplied = schedules.filter(({ change }) => change === 'keep' || change === 'fail');
    for (const each of schedules) if (each.change !== 'none' && !unapplied.includes(each)) print(syncedText(each));
    // The worker reports the TypeScript files that do not load.
    const ofYaml = invalid.filter(({ file }) => !file.endsWith('.ts')).map((file) => formatInvalid([file]));
    report([...ofYaml, ...unapplied.map((each) => syncedText(each))]);
  }

  return watch(
    {
      async read() {
        // loadFlows gives the same object until a file changes.
        const flows = await loadFlows(project);
        if (current?.flows !== flows || Date.now() > retryAt) [current, retryAt] = [{ flows }, Infinity];
        return current;
      },
      onChange: sync,
      onError(error) {
        report([
          hasCode(error, 'INVALID_DEFINITION')
            ? messageOf(error)
            : `Schedules could not be applied: ${messageOf(error)}`,
        ]);
      },
    },
    signal,
  );
}
