/** What a step may name in `uses`: the built-in actions, and the project's own. */
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { checkActions, type ActionCheck, type ListedAction } from '../validation/action-check/index.js';
import { codeHashes } from './imports.js';
import type { Project } from '../project.js';
import { inputJsonSchema } from './zod-schema.js';

const DESCRIPTIONS: Readonly<Record<keyof typeof ACTION_INPUTS, string>> = {
  http: 'Makes an HTTP request.',
  'file.read': "Reads a file in the project's data folder.",
  'file.write': "Writes a file in the project's data folder.",
  command: 'Runs a program that steptrail.yaml allows, with no shell.',
  mcp: 'Calls a tool of an MCP server that steptrail.yaml names.',
};

export const BUILT_IN_ACTIONS: readonly ListedAction[] = Object.entries(ACTION_INPUTS).map(([name, input]) => ({
  name,
  description: DESCRIPTIONS[name as keyof typeof ACTION_INPUTS],
  file: null,
  inputSchema: inputJsonSchema(input),
}));

/** A failed load is tried again, since its cause may be outside the code, such as a busy machine. */
const RETRY_AFTER_MS = 60_000;

const lastLoaded = new WeakMap<Project, { readonly key: string; readonly check: Promise<ActionCheck> }>();

/** Loading the files of actions/ takes a process, so it is done again only when their code has changed. */
export function describeProjectActions(project: Project): Promise<ActionCheck> {
  const key = JSON.stringify([...codeHashes(project, ['actions'])]);
  const last = lastLoaded.get(project);
  if (last?.key === key) return last.check;
  const check = checkActions(project, []);
  lastLoaded.set(project, { key, check });
  const forgetLater = (): void => void setTimeout(() => lastLoaded.delete(project), RETRY_AFTER_MS).unref();
  check.then(({ invalid }) => {
    if (invalid.length > 0) forgetLater();
  }, forgetLater);
  return check;
}
