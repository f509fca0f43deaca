/** The actions that a definition may use, cut to fit a reply. */
import { truncate, jsonBytes, messageOf } from '../../core/json.js';
import type { ListedAction } from '../../project/validation/action-check/index.js';
import { BUILT_IN_ACTIONS, describeProjectActions } from '../../project/code/action-list.js';
import type { Project } from '../../project/project.js';
import { sourceFiles } from '../../project/code/typescript.js';
import { finishesBefore, withTimeLimit } from '../async.js';

const MAX_ACTIONS = 100;
const SCHEMA_BYTES = { ofAll: 20_000, ofNamed: 100_000 };
/** A file may never finish loading, and the list of workflows must not wait for it. */
const MAX_LOAD_MS = 15_000;

interface ActionList {
  readonly actions: readonly ListedAction[];
  readonly notices: readonly string[];
}

async function projectActions(project: Project, matches: (named: { name: string }) => boolean): Promise<ActionList> {
  if (!sourceFiles(project, 'actions').some(matches)) return { actions: [], notices: [] };
  const leftOut = (why: string): ActionList => ({
    actions: [],
    notices: [`The project's own actions are left out. ${why}`],
  });
  try {
    const loading = describeProjectActions(project);
    if (!(await withTimeLimit(MAX_LOAD_MS, undefined, (late) => finishesBefore(loading, late))))
      return leftOut('They are still loading, so call again.');
    const { valid, invalid } = await loading;
    const broken = invalid.filter(matches).map(({ file }) => file);
    const notice = `These actions do not load: ${truncate(broken.join(', '), 300)}. \`steptrail validate\` says why.`;
    return { actions: valid.filter(matches), notices: broken.length > 0 ? [notice] : [] };
  } catch (error) {
    return leftOut(truncate(messageOf(error), 300));
  }
}

/** Those whose name contains `name`. One that has the whole name comes first. */
export async function listActions(project: Project, name: string): Promise<ActionList> {
  const matches = (action: { name: string }): boolean => action.name.toLowerCase().includes(name.toLowerCase());
  const own = await projectActions(project, matches);
  const found = [...BUILT_IN_ACTIONS.filter(matches), ...own.actions].sort(
    (a, b) => Number(b.name === name) - Number(a.name === name),
  );
  let bytes = 0;
  const actions = found.slice(0, MAX_ACTIONS).map((action) => {
    const size = jsonBytes(action.inputSchema);
    const fits = bytes + size <= (action.name === name ? SCHEMA_BYTES.ofNamed : SCHEMA_BYTES.ofAll);
    if (fits) bytes += size;
    const description = action.description === null ? null : truncate(action.description, 300);
    return { ...action, description, inputSchema: fits ? action.inputSchema : null };
  });
  const isCut = found.some(({ inputSchema }, index) => inputSchema !== actions[index]?.inputSchema);
  const notice = `Of ${found.length} actions, some are left out or lack their input schema. Give \`name\` to get one.`;
  return { actions, notices: isCut ? [...own.notices, notice] : own.notices };
}
