/** Checks `approvals.notify` of steptrail.yaml. That takes the project's actions, so it is done as the flows load. */
import { join } from 'node:path';
import { APPROVAL_KEYS } from '../../core/notification.js';
import { suggest } from '../../core/suggest.js';
import type { Notify } from '../../workflows/language/definition/approval.js';
import { checkExpressions, unknownKey, unknownVar } from '../../workflows/language/definition/check-expression.js';
import { callProblems, type ProjectNames } from '../../workflows/language/definition/check-step.js';
import { templateFields } from '../../workflows/language/definition/fields.js';
import type { Problem } from '../../workflows/language/definition/problems.js';
import { TYPE_NAMES } from '../../workflows/language/expressions/functions.js';
import { listFiles, searchableText } from '../../platform/files.js';
import type { Project } from '../project.js';
import { atStart, parseYaml, type FileProblem } from '../yaml/index.js';

const VISIBLE = ['approval', 'vars', 'execution'];
/** The fields of `execution` that a TypeScript run has too. */
const EXECUTION_KEYS = ['id', 'url', 'consoleUrl'];

function problemsOfNotify(notify: Notify, known: ProjectNames): Problem[] {
  const faultOf = ([name = '', key]: readonly string[]): string | undefined => {
    if (name === 'approval') return unknownKey('field of approval', key, APPROVAL_KEYS);
    if (name === 'vars') return unknownVar(key, known.vars);
    if (name === 'execution') return unknownKey('field of execution here named', key, EXECUTION_KEYS);
    if (name === 'secrets') return 'a secret stands alone in its braces, as ${{ secrets.NAME }}.';
    if (TYPE_NAMES.includes(name)) return undefined;
    return `"${name}" is not in scope, since this notification serves every flow. ${suggest(name, VISIBLE)}`;
  };
  const fields = templateFields(notify.with, ['with'], { isActionInput: true });
  return [...callProblems(notify, known), ...fields.flatMap((field) => checkExpressions(field, faultOf, ['approval']))];
}

/** The settings file with what is wrong in it, if anything is. */
export function checkDefaultNotification(
  project: Project,
  known: ProjectNames,
): { file: string; problems: FileProblem[] } | undefined {
  const { notify } = project.settings().approvals;
  const problems = notify ? problemsOfNotify(notify, known) : [];
  if (problems.length === 0) return undefined;
  const [file = 'steptrail.yaml'] = listFiles(project.dir, /^steptrail\.ya?ml$/i);
  const yaml = parseYaml(searchableText(join(project.dir, file)));
  const located = problems.map((problem) =>
    yaml.problems ? atStart(problem.message) : yaml.locate({ ...problem, at: ['approvals', 'notify', ...problem.at] }),
  );
  return { file, problems: located };
}
