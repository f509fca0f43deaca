/** The checks that are too slow, or run too much of a project's code, to come before every run. */
import { join } from 'node:path';
import { SteptrailError } from '../../core/errors.js';
import type { InvalidFile } from '../flows/flow.js';
import { checkActions } from './action-check/index.js';
import { readDefinitionText } from '../flows/texts.js';
import { invalidFlow, loadFlows } from '../flows/index.js';
import { Project } from '../project.js';
import { unclearCronProblems } from '../triggers/schedules.js';
import type { FileProblem } from '../yaml/index.js';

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

/**
 * The flows that load here, and not in another of the project's environments. Throws if the settings of one are invalid.
 * Actions and bundles are the same in each, and so are not checked again.
 */
export async function validateOtherEnvironments(project: Project): Promise<InvalidFile[]> {
  const { invalid: invalidHere, settings } = await loadFlows(project);
  const found: InvalidFile[] = [];
  for (const name of Object.keys(settings.environments).filter((each) => each !== project.environment)) {
    const where = `(In the environment "${name}".)`;
    const { invalid } = await loadFlows(new Project(project.dir, name)).catch((error: unknown) => {
      if (error instanceof SteptrailError) error.message += `\n${where}`;
      throw error;
    });
    for (const { problems, ...flow } of invalid.filter(({ file }) => !invalidHere.some((here) => here.file === file)))
      found.push({ ...flow, problems: problems.map((each) => ({ ...each, message: `${each.message} ${where}` })) });
  }
  return found;
}
