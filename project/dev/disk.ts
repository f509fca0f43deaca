/** A full disk makes Temporal's database fail with errors that do not name it. */
import { existsSync, statfsSync } from 'node:fs';
import { SteptrailError } from '../../core/errors.js';
import type { Project } from '../project.js';

/** A write that failed may have left this much free. */
const MIN_FREE_BYTES = 1_000_000;

/** What to tell the user if the disk that holds `folder` is full. Undefined if it has room, or the folder is gone. */
export function fullDiskMessage(folder: string): string | undefined {
  try {
    const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
    // Some file systems report no totals.
    const isFull = (blocks > 0 && bavail * bsize < MIN_FREE_BYTES) || (files > 0 && ffree === 0);
    return isFull ? `The disk that holds ${folder} is full. Free some space on it` : undefined;
  } catch {
    return undefined;
  }
}

/** For a `dev` that has failed, or is not ready: throws if a full disk explains that. */
export function assertDiskHasRoom(project: Project): void {
  const full = fullDiskMessage(existsSync(project.statePath()) ? project.statePath() : project.dir);
  if (full !== undefined) throw new SteptrailError('UNAVAILABLE', `${full}, then try again.`);
}
