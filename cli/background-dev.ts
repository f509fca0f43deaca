import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { SteptrailError } from '../core/errors.js';
import { readDevState, runningDev, type DevAddresses } from '../project/dev/state.js';
import { assertDiskHasRoom } from '../project/dev/disk.js';
import { packageFile } from '../project/package.js';
import { isAlive } from '../platform/processes.js';
import type { Project } from '../project/project.js';

function isStarting(project: Project): boolean {
  const state = readDevState(project);
  return state !== undefined && isAlive(state.dev);
}

async function start(project: Project, patienceMs: number): Promise<DevAddresses> {
  project.makeStateDir();
  const logPath = project.statePath('dev.log');
  const launch = { isOver: true };
  if (!isStarting(project)) {
    const log = openSync(logPath, 'w');
    const child = spawn(process.execPath, [packageFile('dist/cli/main.js'), 'dev', '--dir', project.dir], {
      detached: true,
      stdio: ['ignore', log, log],
      windowsHide: true,
    });
    closeSync(log);
    launch.isOver = false;
    const end = (): void => {
      launch.isOver = true;
    };
    child.once('exit', end).once('error', end).unref();
  }
  for (const until = Date.now() + patienceMs; Date.now() < until;) {
    await delay(25);
    const addresses = runningDev(project);
    if (addresses) return addresses;
    // Our `dev` may have lost the lock to another, which will do just as well.
    if (launch.isOver && !isStarting(project)) {
      const said = readFileSync(logPath, { encoding: 'utf8', flag: 'a+' }).trim().split('\n').slice(-8).join('\n');
      throw new SteptrailError(
        'UNAVAILABLE',
        `steptrail dev did not start. Fix the error at the end of .steptrail/dev.log, then try again:\n${said}`,
      );
    }
  }
  throw new SteptrailError(
    'UNAVAILABLE',
    'steptrail dev is still starting, and may be installing Temporal (see .steptrail/dev.log). Try again shortly.',
  );
}

/**
 * Returns a function that finds a project's `dev`, and starts it in the background if it is not up, so that runs
 * outlive this process.
 */
export function backgroundDev(patienceMs: number, onStart?: () => void): (project: Project) => Promise<DevAddresses> {
  let starting: Promise<DevAddresses> | undefined;
  return async (project) => {
    const running = runningDev(project);
    if (running) return running;
    if (!starting) onStart?.();
    return (starting ??= start(project, patienceMs)
      .catch((error: unknown) => {
        // With a full disk, `dev` could not have logged the cause.
        assertDiskHasRoom(project);
        throw error;
      })
      .finally(() => (starting = undefined)));
  };
}
