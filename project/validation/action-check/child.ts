/** The process that `checkActions` starts. It answers one request, and is then killed. */
import { once } from 'node:events';
import { loadProjectActions } from '../../code/actions.js';
import { preloadCompiler } from '../../code/typescript.js';
import { Project } from '../../project.js';
import { parseYaml, type FileProblem } from '../../yaml/index.js';
import { inputJsonSchema } from '../../code/zod-schema.js';
import { callProblems } from './calls.js';
import type { ActionCheck, ActionCheckRequest } from './index.js';

process.once('disconnect', () => process.exit());
const [message] = await Promise.all([once(process, 'message'), preloadCompiler()]);
const [{ dir, definitions }] = message as [ActionCheckRequest];
const actions = await loadProjectActions(new Project(dir));

async function problemsIn(text: string): Promise<readonly FileProblem[]> {
  const yaml = parseYaml(text);
  return yaml.problems ?? (await callProblems(yaml.value, actions)).map(yaml.locate);
}

const valid = [...actions.valid].map(([name, { description, input }]) => ({
  name,
  description: typeof description === 'string' ? description : null,
  file: `actions/${name}.ts`,
  inputSchema: inputJsonSchema(input),
}));
const reply: ActionCheck = {
  valid,
  invalid: actions.invalid,
  problems: await Promise.all(definitions.map(problemsIn)),
};
process.send?.(reply);
