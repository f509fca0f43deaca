import { resolve } from 'node:path';
import type { InvalidFile } from '../../project/flows/flow.js';
import { readDefinitionText } from '../../project/flows/texts.js';
import { formatInvalid, loadFlows } from '../../project/flows/index.js';
import { openProject, type Project } from '../../project/project.js';
import { sourceFiles } from '../../project/code/typescript.js';
import { validateDefinition, validateOtherEnvironments, validateProject } from '../../project/validation/index.js';
import { definitionWarnings, projectWarnings, type Warning } from '../../project/validation/warnings.js';
import type { FileProblem } from '../../project/yaml/index.js';
import { EXIT, print, printJson, type CommonOptions, type ExitCode } from '../output.js';

/** A TypeScript flow can load here, and still import what a workflow may not. */
async function unbundledFiles(project: Project): Promise<readonly InvalidFile[]> {
  const flows = (await loadFlows(project)).typeScript();
  if (flows.length === 0) return [];
  const { bundleWhatCanBe } = await import('../../worker/bundle.js');
  return (await bundleWhatCanBe(project, flows)).invalid;
}

async function invalidFiles(project: Project): Promise<InvalidFile[]> {
  const checks = [validateProject, unbundledFiles, validateOtherEnvironments];
  return (await Promise.all(checks.map((check) => check(project)))).flat();
}

async function problemsOfFile(project: Project, file: string): Promise<readonly FileProblem[]> {
  const isThisFile = (other: { file: string }): boolean => resolve(project.dir, other.file) === resolve(file);
  const isTypeScript = [...sourceFiles(project, 'flows'), ...sourceFiles(project, 'actions')].some(isThisFile);
  if (isTypeScript) return (await invalidFiles(project)).filter(isThisFile).flatMap(({ problems }) => problems);
  const known = [...(await loadFlows(project)).invalid, ...(await validateOtherEnvironments(project))].find(isThisFile);
  return known?.problems ?? validateDefinition(project, readDefinitionText(file));
}

function printWarnings(warnings: readonly Warning[]): void {
  for (const { file = '', line, column, message } of warnings) print(`${file}:${line}:${column}: Warning: ${message}`);
}

async function validateOne(project: Project, file: string, json: boolean | undefined): Promise<boolean> {
  const problems = await problemsOfFile(project, file);
  const valid = problems.length === 0;
  const warnings = valid ? definitionWarnings(project, readDefinitionText(file), file) : [];
  if (json) printJson({ valid, problems, ...(warnings.length > 0 && { warnings }) });
  else print(valid ? `${file} is valid.` : formatInvalid([{ file, problems }]));
  if (!json) printWarnings(warnings);
  return valid;
}

async function validateAll(project: Project, json: boolean | undefined): Promise<boolean> {
  const files = await invalidFiles(project);
  const valid = files.length === 0;
  const problems = files.flatMap(({ file, problems }) => problems.map((each) => ({ file, ...each })));
  const warnings = await projectWarnings(project);
  if (json) printJson({ valid, problems, ...(warnings.length > 0 && { warnings }) });
  else
    print(
      valid ? `${(await loadFlows(project)).valid.size} flow(s) in flows/, and no problems.` : formatInvalid(files),
    );
  if (!json) printWarnings(warnings);
  return valid;
}

export async function validate({ dir, json }: CommonOptions, file?: string): Promise<ExitCode> {
  const project = openProject(dir);
  const valid = await (file === undefined ? validateAll(project, json) : validateOne(project, file, json));
  return valid ? EXIT.ok : EXIT.usage;
}
