/** What can happen to .steptrail/ while `dev` runs: it is deleted, moved or replaced, or its disk fills up. */
import { setTimeout as delay } from 'node:timers/promises';
import { SteptrailError } from '../../core/errors.js';
import { databasePath, fileIdentity } from '../../project/dev/state.js';
import { fullDiskMessage } from '../../project/dev/disk.js';
import type { Project } from '../../project/project.js';
import type { DevLock } from '../../worker/dev-lock.js';
import { printError } from '../output.js';

const POLL_MS = 100;

export class StateWatch {
  #database: string | undefined;

  constructor(
    private readonly project: Project,
    private readonly lock: DevLock,
  ) {}

  /** Call it once Temporal has opened its database. */
  noteDatabase(): void {
    this.#database = fileIdentity(databasePath(this.project));
  }

  /** Temporal goes on writing to a database that was deleted, and would accept runs that end with the process. */
  assertInPlace(): void {
    this.lock.assertHeld();
    if (fileIdentity(databasePath(this.project)) === this.#database) return;
    throw new SteptrailError(
      'UNAVAILABLE',
      `${databasePath(this.project)} was deleted or replaced, so this \`steptrail dev\` stops. Start it again.`,
    );
  }

  /** Rejects if the state is deleted or moved, and warns when the disk fills up. Resolves once `signal` has aborted. */
  async watch(signal: AbortSignal): Promise<void> {
    let wasFull = false;
    while (!signal.aborted) {
      this.assertInPlace();
      const full = fullDiskMessage(this.project.statePath());
      if (full !== undefined && !wasFull) printError(`${full}. Runs cannot start or continue until then.`);
      wasFull = full !== undefined;
      await delay(POLL_MS, undefined, { signal }).catch(() => undefined);
    }
  }
}
