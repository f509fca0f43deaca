/** Whether the worker of `dev` runs the code that is on disk. */
import { setTimeout as delay } from 'node:timers/promises';
import { hasCode, SteptrailError } from '../../core/errors.js';
import { truncate } from '../../core/json.js';
import { readDevState, runningDev } from './state.js';
import { sha256 } from '../../platform/hash.js';
import { codeHashes } from '../code/imports.js';
import type { Project } from '../project.js';

const LOAD_TIMEOUT_MS = 30_000;

/** Changes with anything that a worker reads only as it starts. Undefined while steptrail.yaml does not load. */
export function workerStamp(project: Project): string | undefined {
  try {
    const { rateLimits, worker } = project.settings();
    return sha256(JSON.stringify([[...codeHashes(project, ['flows', 'actions'])], rateLimits, worker]), 16);
  } catch (error) {
    if (!hasCode(error, 'INVALID_DEFINITION')) throw error;
    return undefined;
  }
}

/**
 * Waits until `dev` has processed the latest edit, so that a run which is started just after a save gets that code.
 * Returns a notice if that code does not load, since a `dev` in the background has no other way to tell the caller.
 * Throws UNAVAILABLE if it is still loading after 30 s. A caller whose `signal` aborts sooner gets a notice instead.
 */
export async function awaitDevCode(project: Project, signal?: AbortSignal): Promise<string[]> {
  for (const until = Date.now() + LOAD_TIMEOUT_MS; Date.now() < until && !signal?.aborted;) {
    const code = readDevState(project)?.code;
    const stamp = code && workerStamp(project);
    if (!code || stamp === undefined) return [];
    if (code.stamp === stamp) return code.problem === undefined ? [] : [truncate(code.problem, 1000)];
    if (!runningDev(project)) return [];
    await delay(50);
  }
  if (signal?.aborted)
    return ['`steptrail dev` is still loading the latest TypeScript, so this may run the earlier code.'];
  throw new SteptrailError(
    'UNAVAILABLE',
    `\`steptrail dev\` has not loaded the latest TypeScript within ${LOAD_TIMEOUT_MS / 1000} s. Nothing was done, since it would have run the earlier code. ` +
      'Try again. If this persists, move slow work out of the top of your files, and restart `steptrail dev`.',
  );
}
