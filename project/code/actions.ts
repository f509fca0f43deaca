/** Loads the files of actions/. That runs their code, so the processes that serve MCP never do it themselves. */
import type { z } from 'zod';
import { isRecord } from '../../core/json.js';
import { isReservedName } from '../../core/names.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import type { InvalidFile } from '../flows/flow.js';
import type { Project } from '../project.js';
import { importSource, loadProblem, sourceFiles, type SourceFile } from './typescript.js';
import { isZodSchema } from './zod-schema.js';

export interface ProjectAction {
  readonly description?: string;
  readonly input: z.ZodType;
  run(input: unknown, context: unknown): unknown;
}

export interface ProjectActions {
  readonly valid: ReadonlyMap<string, ProjectAction>;
  readonly invalid: readonly InvalidFile[];
}

function isAction(value: unknown): value is ProjectAction {
  return isRecord(value) && typeof value.run === 'function' && isZodSchema(value.input);
}

/** Undefined for a file that exports no action, which is a helper of the others. */
async function loadAction(project: Project, { name, path }: SourceFile): Promise<ProjectAction | undefined> {
  const [action, second] = new Set(Object.values(await importSource(project, path)).filter(isAction));
  if (second) throw new Error('The file exports two actions. An action is named after its file, so give each its own.');
  const isNameTaken = Object.hasOwn(ACTION_INPUTS, name) || isReservedName(name) || name === 'default';
  if (action && isNameTaken) throw new Error('The file has a name that Steptrail uses. Rename it.');
  return action;
}

/** A file that does not load does not keep the others from loading. */
export async function loadProjectActions(project: Project): Promise<ProjectActions> {
  const valid = new Map<string, ProjectAction>();
  const invalid: InvalidFile[] = [];
  for (const source of sourceFiles(project, 'actions')) {
    try {
      const action = await loadAction(project, source);
      if (action) valid.set(source.name, action);
    } catch (error) {
      invalid.push({ file: source.file, name: source.name, problems: [loadProblem(source, error)] });
    }
  }
  return { valid, invalid };
}
