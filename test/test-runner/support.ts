import { cli, type Env } from '../support/processes.js';
import { makeProject, type Files } from '../support/project.js';

/** Runs `steptrail test` on some files, and gives each case's problems by its name. */
export async function runTests(files: Files, env: Env = {}) {
  const dir = makeProject(files);
  const { code, stdout, stderr } = await cli(['test', '--json', '--timeout', '100s'], { cwd: dir, env });
  if (code === 2 || stdout === '') throw new Error(stderr);
  const { cases } = JSON.parse(stdout);
  const problems: Record<string, string[]> = Object.fromEntries(
    cases.map(({ name, problems }) => [name, problems.map(({ line, message }) => `${line}: ${message}`)]),
  );
  return { dir, code, cases, problems };
}

/** The cases that failed, with why. */
export const failuresIn = (problems: Record<string, string[]>) =>
  Object.entries(problems).filter(([, lines]) => lines.length > 0);
