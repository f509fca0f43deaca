import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { badDurationMessage, parseDuration } from '../../core/duration.js';
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { listFiles } from '../../platform/files.js';
import { formatInvalid, loadFlows, type Flows } from '../../project/flows/index.js';
import { openProject, type Project } from '../../project/project.js';
import {
  EXIT,
  paint,
  print,
  printError,
  printJson,
  printPainted,
  stopRequested,
  type CommonOptions,
  type ExitCode,
} from '../output.js';
import type { TestProgress } from '../render/junit.js';
import { caseJson, caseLines } from '../render/test-results.js';
import { CaseProject } from '../../test-runner/case-project.js';
import { startThrowAwayTemporal, type Stop } from '../../test-runner/temporal.js';
import { readTestFile, type TestFile } from '../../test-runner/test-file.js';

interface Options extends CommonOptions {
  readonly case?: string;
  readonly timeout: string;
  readonly junit?: string;
}

function readTestFiles(project: Project, flows: Flows, given: readonly string[]): TestFile[] {
  const folder = join(project.dir, 'tests');
  const paths = given.length > 0 ? given : listFiles(folder, /\.ya?ml$/i).map((name) => join(folder, name));
  if (paths.length === 0)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${folder} has no YAML file. \`steptrail init\` writes one to start from.`,
    );
  return paths.map((path) => readTestFile(flows, path, relative('.', resolve(path))));
}

/** Every file is checked before anything starts. Running no case at all is an error, or a typo would pass in CI. */
function chooseCases(progress: TestProgress, files: readonly TestFile[], nameHolds = ''): void {
  progress.invalidFiles = files.filter(({ problems }) => problems.length > 0);
  progress.cases = files
    .flatMap(({ cases, problems }) => (problems.length > 0 ? [] : cases))
    .filter(({ name }) => name.includes(nameHolds));
  if (progress.invalidFiles.length > 0)
    throw new SteptrailError('INVALID_DEFINITION', `No case was run.\n${formatInvalid(progress.invalidFiles)}`);
  if (progress.cases.length === 0) throw new SteptrailError('INVALID_INPUT', `No case has "${nameHolds}" in its name.`);
}

function caseLimitMs({ timeout }: Options): number {
  const limitMs = parseDuration(timeout);
  if (limitMs === undefined) throw new SteptrailError('INVALID_INPUT', badDurationMessage(timeout));
  return limitMs;
}

const STOPPED = 'Stopped before every case had run.';

async function interrupted(progress: TestProgress): Promise<ExitCode> {
  await stopRequested();
  printError((progress.error = STOPPED));
  return EXIT.failed;
}

async function runCases(options: Options, files: readonly string[], progress: TestProgress): Promise<ExitCode> {
  const limitMs = caseLimitMs(options);
  const project = new CaseProject(openProject(options.dir).dir);
  const flows = await loadFlows(project);
  chooseCases(progress, readTestFiles(project, flows, files), options.case);
  const { cases, results } = progress;
  const stops: Stop[] = [];

  async function runAllCases(): Promise<ExitCode> {
    const temporal = await startThrowAwayTemporal(project, stops, printError);
    // Temporal starts in its own process while the worker loads.
    const { Runner } = await import('../../test-runner/runner.js');
    const runner = await Runner.start(project, flows, temporal, stops);
    for (const testCase of cases) {
      if (!options.json && testCase.file !== results.at(-1)?.testCase.file) printPainted(paint('bold', testCase.file));
      const result = await Promise.race([runner.run(testCase, limitMs), temporal.server.ended]);
      if (!options.json) printPainted(caseLines(result).join('\n'));
      results.push(result);
    }
    const failed = results.filter(({ problems }) => problems.length > 0).length;
    const passed = results.length - failed;
    if (options.json) printJson({ passed, failed, cases: results.map(caseJson) });
    else print(`${passed} passed, ${failed} failed.`);
    return failed === 0 ? EXIT.ok : EXIT.failed;
  }

  try {
    return await Promise.race([interrupted(progress), runAllCases()]);
  } finally {
    for (let stop = stops.pop(); stop; stop = stops.pop()) await stop();
  }
}

async function writeReport(path: string, progress: TestProgress): Promise<void> {
  const { junitXml } = await import('../render/junit.js');
  const xml = junitXml(progress);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, xml);
  } catch (error) {
    throw new SteptrailError('INVALID_INPUT', `The report cannot be written to "${path}": ${messageOf(error)}`);
  }
}

export async function test(options: Options, files: readonly string[]): Promise<ExitCode> {
  const progress: TestProgress = { invalidFiles: [], cases: [], results: [] };
  if (options.junit === undefined) return runCases(options, files, progress);
  // If this process is killed, CI must not find the report of an earlier run.
  await writeReport(options.junit, { ...progress, error: STOPPED });
  try {
    return await runCases(options, files, progress);
  } catch (error) {
    if (progress.invalidFiles.length === 0) progress.error = messageOf(error);
    throw error;
  } finally {
    await writeReport(options.junit, progress);
  }
}
