import { fork, type ChildProcess } from 'node:child_process';
import { SteptrailError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import type { InvalidFile } from '../../flows/flow.js';
import { packageFile } from '../../package.js';
import type { Project } from '../../project.js';
import { sourceFiles } from '../../code/typescript.js';
import type { FileProblem } from '../../yaml/index.js';

const TIMEOUT_MS = 45_000;
const SPARE_MS = 120_000;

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
 * A process that waits for the next check. Nearly all of a check's time goes into starting one. None is used twice,
 * since what a file opened as it loaded would stay open, and Node would keep the modules that it imported.
 */
let spare: { readonly child: ChildProcess; readonly expiry: NodeJS.Timeout } | undefined;

/** The process ends when this one does, and does not keep it alive. */
function startProcess(): ChildProcess {
  const child = fork(packageFile('dist/project/validation/action-check/child.js'), {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    execArgv: [],
  });
  child.unref();
  child.channel?.unref();
  return child;
}

function takeSpare(): ChildProcess | undefined {
  const taken = spare;
  spare = undefined;
  clearTimeout(taken?.expiry);
  return taken?.child.connected ? taken.child : undefined;
}

function startSpare(): void {
  spare ??= {
    // If it cannot start, the next check starts another and reports why.
    child: startProcess().on('error', () => undefined),
    expiry: setTimeout(() => takeSpare()?.kill('SIGKILL'), SPARE_MS).unref(),
  };
}

/**
 * Loads a project's actions, and checks the calls that the texts of valid definitions make of them. That happens in
 * another process, since a file may print, open a connection or exit as it loads.
 */
export async function checkActions(
  project: Project,
  definitions: readonly string[],
  { expectsAnother = false } = {},
): Promise<ActionCheck> {
  if (sourceFiles(project, 'actions').length === 0)
    return { valid: [], invalid: [], problems: definitions.map(() => []) };
  const child = takeSpare() ?? startProcess();
  child.ref();
  const timeout = setTimeout(() => child.kill('SIGKILL'), TIMEOUT_MS);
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
    clearTimeout(timeout);
    child.kill('SIGKILL');
    if (expectsAnother) startSpare();
  }
}
