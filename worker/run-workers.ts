/** Runs the SDK's workers as one group, and notices when one of them stops by itself. */
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Worker } from '@temporalio/worker';
import { SteptrailError } from '../core/errors.js';

const CHECK_MS = 200;

export interface WorkerGroup {
  /** Rejects when a worker stops without being asked to. The others are then told to stop too. */
  readonly failed: Promise<never>;
  /** Settles when all have ended, which after a failure may be never. */
  readonly done: Promise<void>;
  /** Takes no more work. */
  readonly shutDown: () => void;
  /** Aborts once it takes no more work. */
  readonly shutDownSignal: AbortSignal;
}

export function runWorkers(workers: readonly Worker[]): WorkerGroup {
  const stopping = new AbortController();
  // Each rate limit adds a listener.
  setMaxListeners(0, stopping.signal);
  function shutDown(): void {
    stopping.abort();
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  }

  // `run()` reports a failure too late: it first waits for the worker's tasks, and the one that caused the failure may
  // never end. The state changes at once, but the SDK has no event for it.
  async function watchStates(): Promise<never> {
    while (!stopping.signal.aborted) {
      const stopped = workers.find((worker) => worker.getState() !== 'RUNNING');
      if (stopped) {
        shutDown();
        throw new SteptrailError(
          'UNAVAILABLE',
          `The worker of the task queue "${stopped.options.taskQueue}" has failed. Its log says why.`,
        );
      }
      await delay(CHECK_MS);
    }
    return new Promise<never>(() => undefined);
  }

  const running = workers.map((worker) => worker.run());
  const done = Promise.allSettled(running).then(async () => {
    await Promise.all(running);
  });
  const failed = watchStates();
  for (const outcome of [done, failed]) outcome.catch(() => undefined);
  return { failed, done, shutDown, shutDownSignal: stopping.signal };
}
