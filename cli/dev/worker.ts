/** The worker of `dev`, which is replaced whenever the project's TypeScript or its rate limits change, and when it fails. */
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { workerStamp } from '../../project/dev/code.js';
import type { DevState } from '../../project/dev/state.js';
import { formatInvalid } from '../../project/flows/index.js';
import { codeHashes } from '../../project/code/imports.js';
import type { Project } from '../../project/project.js';
import type { RunningWorker } from '../../worker/worker.js';
import { print, printError } from '../output.js';
import { watch } from './watch.js';

const PLAIN_JAVASCRIPT = /\.[cm]?js$/;
/** A stamp that matches no files, so every caller waits. */
const RELOADING = 'reloading';
const RESTART_PAUSE_MS = 1000;

export interface DevWorkerOptions {
  /** Starts a worker, and throws if one of `mustLoad` does not load. */
  start(mustLoad: readonly string[]): Promise<RunningWorker>;
  /** Tells other processes which edit the worker has processed. */
  publish(code: DevState['code']): Promise<void>;
  /** Called with the workflows whose code may have changed. */
  onReplaced(workflowNames: readonly string[]): Promise<void>;
}

export class DevWorker {
  /** Rejects if a worker has failed and no other can be started. */
  readonly failed: Promise<never>;
  #fail: (error: unknown) => void = () => undefined;
  #current: RunningWorker | undefined;
  /** When the current one failed, if it has. */
  #failedAt: number | undefined;
  #stamp: string | undefined;
  #flowsCode = '';
  /** The current worker, and older ones that are still finishing their actions. */
  readonly #running = new Set<RunningWorker>();
  /** Each plain JavaScript file's hash when it was first seen. Node keeps such a module for the life of the process. */
  readonly #firstHashes = new Map<string, string>();

  constructor(
    private readonly project: Project,
    private readonly options: DevWorkerOptions,
  ) {
    this.failed = new Promise((_, reject) => (this.#fail = reject));
  }

  async start(): Promise<void> {
    // Taken first, so that an edit during the start counts as a change.
    this.#stamp = workerStamp(this.project);
    this.#staleModules();
    await this.#replace();
    await this.options.publish(this.#stamp === undefined ? undefined : { stamp: this.#stamp });
  }

  assertRunning(): void {
    if (this.#failedAt !== undefined)
      throw new SteptrailError('UNAVAILABLE', 'The worker has failed, and is restarting.');
  }

  /** Reloads and restarts take turns in one loop, so that only one new worker starts at a time. */
  keepCurrent(signal: AbortSignal): Promise<void> {
    return watch(
      {
        initial: this.#stamp,
        read: async () => {
          await this.#restartIfFailed().catch(this.#fail);
          return workerStamp(this.project);
        },
        onChange: (stamp) => this.#reload(stamp),
        onError: (error) => {
          printError(messageOf(error));
        },
      },
      signal,
    );
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#running].map((worker) => worker.stop()));
  }

  /**
   * Restart instead of exiting. If a run caused the failure, each later `dev` would exit too, leaving no way to stop
   * that run.
   */
  async #restartIfFailed(): Promise<void> {
    if (this.#failedAt === undefined || Date.now() < this.#failedAt + RESTART_PAUSE_MS) return;
    await this.#replace([]);
    print('Restarted the worker.');
  }

  #onFailure(worker: RunningWorker, error: unknown): void {
    if (worker === this.#current) this.#failedAt = Date.now();
    printError(messageOf(error));
    void worker.stop().finally(() => this.#running.delete(worker));
  }

  #staleModules(): string[] {
    const modules = [...codeHashes(this.project, ['flows', 'actions'])].filter(([file]) => PLAIN_JAVASCRIPT.test(file));
    for (const [file, hash] of modules) if (!this.#firstHashes.has(file)) this.#firstHashes.set(file, hash);
    return modules.filter(([file, hash]) => this.#firstHashes.get(file) !== hash).map(([file]) => file);
  }

  /**
   * The new worker is up before the old one stops, so the old one keeps running if the code does not load. Returns the
   * workflows whose code may have changed.
   */
  async #replace(mustLoad = this.#current?.code.files ?? []): Promise<readonly string[]> {
    const old = this.#current;
    const flowsCode = JSON.stringify([...codeHashes(this.project, ['flows'])]);
    const worker = await this.options.start(mustLoad);
    this.#running.add(worker);
    void worker.done.catch(() => undefined).finally(() => this.#running.delete(worker));
    worker.failed.catch((error: unknown) => {
      this.#onFailure(worker, error);
    });
    old?.retire();
    const { skipped } = worker.code;
    if (skipped.length > 0) printError(`The worker runs without these, which do not load:\n${formatInvalid(skipped)}`);
    const changedWorkflows = flowsCode === this.#flowsCode ? [] : (old?.code.workflows ?? []);
    [this.#current, this.#flowsCode, this.#failedAt] = [worker, flowsCode, undefined];
    return changedWorkflows;
  }

  async #reload(stamp: string): Promise<void> {
    // Otherwise a caller who undoes this edit meanwhile would find the earlier stamp, and start a run on the code that
    // is loading.
    await this.options.publish({ stamp: RELOADING });
    const stale = this.#staleModules();
    let changedWorkflows;
    try {
      changedWorkflows = await this.#replace();
    } catch (error) {
      const problem = `\`steptrail dev\` still runs the earlier TypeScript, since the latest does not load:\n${messageOf(error)}`;
      await this.options.publish({ stamp, problem });
      printError(problem);
      return;
    }
    const problem =
      stale.length > 0
        ? `Node loads plain JavaScript only once, so actions may still run the earlier ${stale.join(', ')}. Restart \`steptrail dev\`, or make it TypeScript.`
        : undefined;
    await this.options.publish({ stamp, problem });
    print('Reloaded the worker. Open runs continue with the new code, and running actions finish on the old.');
    if (problem !== undefined) printError(problem);
    // Replays take a while, and the next edit should not wait for them.
    this.options.onReplaced(changedWorkflows).catch((error: unknown) => {
      printError(`Open runs could not be checked against the new code: ${messageOf(error)}`);
    });
  }
}
