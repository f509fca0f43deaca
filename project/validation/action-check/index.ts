import { fork } from 'node:child_process';
import { SteptrailError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import type { InvalidFile } from '../../flows/flow.js';
import { packageFile } from '../../package.js';
import type { Project } from '../../project.js';
import { sourceFiles } from '../../code/typescript.js';
import type { FileProblem } from '../../yaml/index.js';

const TIMEOUT_MS = 45_000;

export interface ActionCheckRequest {
  readonly dir: string;
  readonly definitions: readonly string[];
}

export interface ListedAction {
  readonly name: string;
  readonly description: string | null;
  /** Null for a built-in action. */
  readonly file: string | null;
  /** Null when JSON Schema cannot express it. */
  readonly inputSchema: JsonObject | null;
}

export interface ActionCheck {
  readonly valid: readonly ListedAction[];
  /** The files of actions/ that do not load. */
  readonly invalid: readonly InvalidFile[];
  /** For each definition, what is wrong with its calls. */
  readonly problems: readonly (readonly FileProblem[])[];
}

/**
 * Loads a project's actions, and checks the calls that the texts of valid definitions make of them. That happens in
 * another process, since a file may print, open a connection or exit as it loads.
 */
export async function checkActions(project: Project, definitions: readonly string[]): Promise<ActionCheck> {
  if (sourceFiles(project, 'actions').length === 0)
    return { valid: [], invalid: [], problems: definitions.map(() => []) };
  const child = fork(packageFile('dist/project/validation/action-check/child.js'), {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    execArgv: [],
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  try {
    return await new Promise<ActionCheck>((resolve, reject) => {
      child.once('message', resolve).once('error', reject);
      child.once('exit', (code) => {
        const what = child.killed ? `took over ${TIMEOUT_MS / 1000} s` : `ended the process, with code ${String(code)}`;
        const advice = 'Move such work from the top of its file into `run`.';
        reject(new SteptrailError('INVALID_DEFINITION', `Loading the files of actions/ ${what}. ${advice}`));
      });
      child.send({ dir: project.dir, definitions } satisfies ActionCheckRequest);
    });
  } finally {
    child.kill('SIGKILL');
  }
}
