/** .steptrail/dev.json: the lock that `dev` holds, and how other commands find it. */
import { existsSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { readIfPresent } from '../../platform/files.js';
import { isAlive } from '../../platform/processes.js';
import { Project } from '../project.js';

const mark = z.object({ pid: z.int().positive(), started: z.string() });

const devState = z.object({
  format: z.literal(1),
  /** The project's folder, as `dev` was given it. Locks of releases up to e939c64 lack it. */
  dir: z.string().optional(),
  dev: mark,
  temporal: mark.optional(),
  /** The latest edit that the worker has processed, and the error if that code did not load. */
  code: z.object({ stamp: z.string(), problem: z.string().optional() }).optional(),
  /** Present once everything is up. */
  ready: z
    .object({ address: z.string(), uiUrl: z.string(), mcpUrl: z.string(), environment: z.string().optional() })
    .optional(),
});

export type DevState = z.infer<typeof devState>;
export type DevAddresses = NonNullable<DevState['ready']>;

export function devStatePath(project: Project): string {
  return project.statePath('dev.json');
}

export function databasePath(project: Project): string {
  return project.statePath('temporal.db');
}

/** The same for two paths that lead to one file or folder. Undefined if the path leads nowhere. */
export function fileIdentity(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

function parseLock(project: Project): DevState | undefined {
  try {
    return devState.parse(JSON.parse(readIfPresent(devStatePath(project))?.toString() ?? ''));
  } catch {
    return undefined;
  }
}

export interface FoundLock {
  readonly state: DevState;
  /**
   * How the lock came to be in this project.
   * - `own`: its `dev` was started for this folder, by any path.
   * - `moved`: it is no longer where its `dev` was started, so that `dev` has stopped or is about to.
   * - `copied`: the original project still has it, and the processes are that project's.
   * - `shared`: .steptrail/ is a link to that of another project, whose `dev` made it.
   */
  readonly origin: 'own' | 'moved' | 'copied' | 'shared';
}

function originOf({ dir, dev }: DevState, project: Project): FoundLock['origin'] {
  if (dir === undefined || fileIdentity(dir) === fileIdentity(project.dir)) return 'own';
  const original = new Project(dir);
  if (fileIdentity(original.statePath()) === fileIdentity(project.statePath())) return 'shared';
  return isDeepStrictEqual(parseLock(original)?.dev, dev) ? 'copied' : 'moved';
}

/** The lock in .steptrail/, whether or not its processes still run. Undefined when it is missing or damaged. */
export function findLock(project: Project): FoundLock | undefined {
  const state = parseLock(project);
  return state && { state, origin: originOf(state, project) };
}

/** Like `findLock`, for a lock that is the project's own. */
export function readDevState(project: Project): DevState | undefined {
  const lock = findLock(project);
  return lock?.origin === 'own' ? lock.state : undefined;
}

function addressesWhileAlive(project: Project, part: 'dev' | 'temporal'): DevAddresses | undefined {
  const state = readDevState(project);
  const mark = state?.[part];
  return mark && isAlive(mark) && existsSync(databasePath(project)) ? state.ready : undefined;
}

export function runningDev(project: Project): DevAddresses | undefined {
  return addressesWhileAlive(project, 'dev');
}

/** The project's Temporal may outlive its `dev`. Once it has ended too, another project's may have its port. */
export function runningTemporal(project: Project): DevAddresses | undefined {
  return addressesWhileAlive(project, 'temporal');
}
