/** The thread that `checkInThread` starts. It answers one request at a time. */
import { parentPort } from 'node:worker_threads';
import { SteptrailError } from '../../core/errors.js';
import { callsOfProjectActions } from './action-check/calls.js';
import type { CheckAnswer, CheckRequest } from './definition-check.js';
import { loadFlows } from '../flows/index.js';
import { Project } from '../project.js';
import { parseYaml } from '../yaml/index.js';
import { definitionWarnings } from './warnings.js';

/** A project remembers the flows that it has loaded. */
let project: Project | undefined;

function callsProjectAction(text: string): boolean {
  const yaml = parseYaml(text);
  return !yaml.problems && callsOfProjectActions(yaml.value).length > 0;
}

async function answer({ dir, text }: CheckRequest): Promise<CheckAnswer> {
  try {
    if (project?.dir !== dir) project = new Project(dir);
    const flows = await loadFlows(project);
    if (text === undefined) return { problems: [], warnings: [], needsActionCheck: false };
    const problems = flows.problemsIn(text);
    const needsActionCheck = problems.length === 0 && callsProjectAction(text);
    return { problems, warnings: definitionWarnings(project, text), needsActionCheck };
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
