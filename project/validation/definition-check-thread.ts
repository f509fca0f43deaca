/** The thread that `checkInThread` starts. It answers one request at a time. */
import { parentPort } from 'node:worker_threads';
import { SteptrailError } from '../../core/errors.js';
import type { CheckAnswer, CheckRequest } from './definition-check.js';
import { loadFlows } from '../flows/index.js';
import { Project } from '../project.js';
import { definitionWarnings } from './warnings.js';

/** A project remembers the flows that it has loaded. */
let project: Project | undefined;

async function answer({ dir, text }: CheckRequest): Promise<CheckAnswer> {
  try {
    if (project?.dir !== dir) project = new Project(dir);
    const flows = await loadFlows(project);
    if (text === undefined) return { problems: [], warnings: [] };
    return { problems: flows.problemsIn(text), warnings: definitionWarnings(project, text) };
  } catch (error) {
    // An error loses its class between threads, so a SteptrailError is sent as data. Any other error ends this thread,
    // and reaches the caller that way.
    if (error instanceof SteptrailError) return { code: error.code, message: error.message };
    throw error;
  }
}

parentPort?.on('message', (request: CheckRequest) => {
  void answer(request).then((reply) => parentPort?.postMessage(reply));
});
