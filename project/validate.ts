/** The checks that are too slow, or run too much of a project's code, to come before every run. */
import { join } from 'node:path';
import { checkActions } from './action-check/index.js';
import { invalidFlow, loadFlows, readDefinitionText, type InvalidFile } from './flows.js';
import type { Project } from './project.js';
import { unclearCronProblems } from './schedules.js';
import type { FileProblem } from './yaml.js';

/** The problems that a text would have as one of the project's flows. */
export async function validateDefinition(project: Project, text: string): Promise<readonly FileProblem[]> {
  const problems = (await loadFlows(project)).problemsIn(text);
  return problems.length > 0 ? problems : (await checkActions(project, [text])).problems.flat();
}

/** Every file of flows/ and actions/ that has a problem. */
export async function validateProject(project: Project): Promise<InvalidFile[]> {
  const flows = await loadFlows(project);
  const definitions = [...flows.valid.values()].filter(({ kind }) => kind === 'yaml');
  const texts = definitions.map(({ file }) => readDefinitionText(join(project.dir, file)));
  const { invalid, problems } = await checkActions(project, texts);
  const withBadCalls = definitions
    .map(({ file, name }, index) => ({ file, name, problems: problems[index] ?? [] }))
    .filter((flow) => flow.problems.length > 0);
  const withUnclearCrons = [...flows.valid.values()]
    .map((flow) => invalidFlow(flow, unclearCronProblems(flow)))
    .filter((flow) => flow.problems.length > 0);
  return [...invalid, ...flows.invalid, ...withBadCalls, ...withUnclearCrons];
}
