import { linkSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SteptrailError, systemCode } from '../core/errors.js';
import { devStatePath, findLock, type DevState, type FoundLock } from '../project/dev/state.js';
import { writeAtomically } from '../platform/files.js';
import { endProcess, isAlive, markOf } from '../platform/processes.js';
import type { Project } from '../project/project.js';

const TEMPORAL_GRACE_MS = 5000;
const DEV_GRACE_MS = 20_000;

export interface DevLock {
  update(change: Partial<DevState>): Promise<void>;
  /** Throws if the lock has gone from its place, as it does when .steptrail/ is deleted or the project is moved. */
  assertHeld(): void;
  release(): void;
}

/** Takes the lock if it is free. A hard link is atomic: it fails if the name exists, and is never seen half written. */
function claim(path: string, state: DevState): boolean {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, JSON.stringify(state));
    linkSync(draft, path);
    return true;
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
    return false;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Removes a lock that was copied here, or what a killed `dev` left: its lock, and a Temporal that still holds the database. */
async function clearStale(project: Project): Promise<void> {
  // One process clears at a time, or the slower of two could remove the lock that the quicker has just taken.
  const mutex = project.statePath('dev.clearing');
  try {
    mkdirSync(mutex);
  } catch {
    const age = Date.now() - (statSync(mutex, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    const isAbandoned = age > 3 * TEMPORAL_GRACE_MS;
    if (isAbandoned) rmSync(mutex, { recursive: true, force: true });
    await delay(50);
    return;
  }
  try {
    const lock = findLock(project);
    const state = lock?.origin === 'copied' ? undefined : lock?.state;
    if (state && isAlive(state.dev)) return;
    if (state?.temporal) await endProcess(state.temporal, TEMPORAL_GRACE_MS);
    rmSync(devStatePath(project), { force: true });
  } finally {
    rmSync(mutex, { recursive: true, force: true });
  }
}

function alreadyRunning({ state: { dir, dev, ready }, origin }: FoundLock): SteptrailError {
  const where = ready ? `, Web UI ${ready.uiUrl}` : '';
  return new SteptrailError(
    'ALREADY_STARTED',
    origin === 'shared'
      ? `This project shares its .steptrail/ with ${dir ?? ''}, whose steptrail dev is running (process ${dev.pid}). Give this one a .steptrail/ of its own.`
      : `steptrail dev is already running for this project (process ${dev.pid}${where}). Use that one, or end it with \`steptrail dev --stop\`.`,
  );
}

export async function lockDev(project: Project, tell: (message: string) => void): Promise<DevLock> {
  project.makeStateDir();
  const path = devStatePath(project);
  let state: DevState = { format: 1, dir: project.dir, dev: markOf(process.pid) };
  for (let tries = 0; !claim(path, state); tries++) {
    const found = findLock(project);
    if (found?.origin === 'moved') await endProcess(found.state.dev, DEV_GRACE_MS);
    else if (found && found.origin !== 'copied' && isAlive(found.state.dev)) throw alreadyRunning(found);
    else if (tries === 0)
      tell(
        found?.origin === 'copied'
          ? `.steptrail/ is a copy of the one in ${found.state.dir ?? ''}. Its open runs and schedules will continue here too.`
          : 'The last `steptrail dev` did not stop cleanly. Clearing its stale lock; its runs will continue.',
      );
    await clearStale(project);
  }

  const isHeld = (): boolean => isDeepStrictEqual(findLock(project)?.state.dev, state.dev);
  function assertHeld(): void {
    if (isHeld()) return;
    throw new SteptrailError(
      'UNAVAILABLE',
      `${path} was deleted or moved, alone or with its folder, so this \`steptrail dev\` stops. Start it again.`,
    );
  }
  return {
    assertHeld,
    async update(change) {
      assertHeld();
      state = { ...state, ...change };
      await writeAtomically(path, JSON.stringify(state));
    },
    release() {
      // Another `dev` may hold the lock by now.
      if (isHeld()) rmSync(path, { force: true });
    },
  };
}

/** Ends the project's `dev` and its Temporal. False when neither was running. */
export async function stopDev(project: Project): Promise<boolean> {
  const lock = findLock(project);
  if (!lock || lock.origin === 'copied' || lock.origin === 'shared') return false;
  const { dev, temporal } = lock.state;
  const wasRunning = [dev, temporal].some((mark) => mark && isAlive(mark));
  await endProcess(dev, DEV_GRACE_MS);
  await clearStale(project);
  return wasRunning;
}
