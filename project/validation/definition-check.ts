/**
 * Checks a caller's definition in another thread. The work can grow faster than the text, as with thousands of patterns
 * or of misspelled names, and a server must go on answering meanwhile.
 */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { SteptrailError, systemCode, type ErrorCode } from '../../core/errors.js';
import { packageFile } from '../package.js';
import type { Project } from '../project.js';
import type { Warning } from './warnings.js';
import type { FileProblem } from '../yaml/index.js';

const MAX_CHECK_MS = 15_000;
/** The thread first loads the project's own flows, which is not counted against the definition. */
const MAX_LOAD_MS = 40_000;

export interface DefinitionCheck {
  readonly problems: readonly FileProblem[];
  readonly warnings: readonly Warning[];
  /** Whether it has no problem so far, and has calls that only `checkActions` can judge. */
  readonly needsActionCheck: boolean;
}

/** With no text, the thread only loads the flows. */
export interface CheckRequest {
  readonly dir: string;
  readonly text?: string;
}

export type CheckAnswer = DefinitionCheck | { readonly code: ErrorCode; readonly message: string };

/** It is kept, so that only the first check pays for loading. */
let thread: Worker | undefined;
let lastCheck: Promise<unknown> = Promise.resolve();

function startThread(): Worker {
  // What a flow prints as it loads must not reach standard output, which may be MCP's.
  const started = new Worker(packageFile('dist/project/validation/definition-check-thread.js'), {
    stdout: true,
    execArgv: [],
  });
  const forget = (): void => {
    if (thread === started) thread = undefined;
  };
  return started.on('error', forget).on('exit', forget);
}

async function ask(request: CheckRequest, ms: number, tooSlow: SteptrailError): Promise<DefinitionCheck> {
  const asked = (thread ??= startThread());
  asked.ref();
  asked.postMessage(request);
  let answer: CheckAnswer;
  try {
    [answer] = (await once(asked, 'message', { signal: AbortSignal.timeout(ms) })) as [CheckAnswer];
  } catch (error) {
    thread = undefined;
    void asked.terminate();
    throw ['ABORT_ERR', 'ERR_WORKER_OUT_OF_MEMORY'].includes(systemCode(error) ?? '') ? tooSlow : error;
  } finally {
    asked.unref();
  }
  if ('code' in answer) throw new SteptrailError(answer.code, answer.message);
  return answer;
}

/** The problems that a text would have as one of the project's flows, except in its calls of the project's actions. */
export function checkInThread({ dir }: Project, text: string): Promise<DefinitionCheck> {
  const slowLoad = `The project's flows did not load within ${MAX_LOAD_MS / 1000} s. Move slow work out of the top of their files.`;
  const slowCheck = `The definition could not be checked within ${MAX_CHECK_MS / 1000} s. Split it into child workflows, or simplify its schemas.`;
  const check = lastCheck.then(async () => {
    await ask({ dir }, MAX_LOAD_MS, new SteptrailError('UNAVAILABLE', slowLoad));
    return ask({ dir, text }, MAX_CHECK_MS, new SteptrailError('TOO_LARGE', slowCheck));
  });
  lastCheck = check.catch(() => undefined);
  return check;
}
