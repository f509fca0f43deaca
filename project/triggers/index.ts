/** The checks of `on` that need more than a YAML file: those of a TypeScript flow, and those between flows. */
import type { ValuePath } from '../../core/action-call.js';
import { fileErrors, problemsOf, type Problem } from '../../workflows/language/definition/problems.js';
import { hookAt } from '../../workflows/language/definition/triggers/check-webhook.js';
import { triggerProblems } from '../../workflows/language/definition/triggers/check.js';
import { triggersSchema, type Triggers } from '../../workflows/language/definition/triggers/index.js';
import { flowToolName } from '../../workflows/language/definition/triggers/tool.js';
import { hooksOf } from '../../workflows/language/definition/triggers/webhook.js';
import type { InvalidFile, ProjectFlow } from '../flows/flow.js';
import { inputSchema } from '../flows/input.js';
import { atStart } from '../yaml/index.js';

type TypeScriptFlow = Extract<ProjectFlow, { kind: 'typescript' }>;

/** A TypeScript value has no lines to point at, so each message begins with its place in the value. */
export function invalidTypeScript({ file, name }: TypeScriptFlow, problems: readonly Problem[]): InvalidFile {
  return { file, name, problems: problems.map(({ at, message }) => atStart(`${name}, ${at.join('.')}: ${message}`)) };
}

/** The flow with its `on` parsed as a YAML flow's is, or why it cannot be. Types are not checked at load. */
export function withCheckedTriggers(flow: TypeScriptFlow, vars: readonly string[]): TypeScriptFlow | InvalidFile {
  if (flow.on === undefined) return flow;
  const parsed = triggersSchema.safeParse(flow.on, { error: fileErrors });
  if (!parsed.success) {
    const issues = parsed.error.issues.map((issue) => ({ ...issue, path: ['on', ...issue.path] }));
    return invalidTypeScript(flow, problemsOf({ on: flow.on }, issues));
  }
  const problems = triggerProblems(parsed.data, { name: flow.name, inputSchema: inputSchema(flow), vars });
  return problems.length > 0 ? invalidTypeScript(flow, problems) : { ...flow, on: parsed.data };
}

interface Triggered {
  readonly name: string;
  readonly on?: Triggers;
}

/** Something that only one flow of a project may have. */
interface Claim {
  readonly what: string;
  readonly at: ValuePath;
  readonly fix: string;
}

function claimsOf({ name, on }: Triggered): Claim[] {
  const paths = hooksOf(name, on?.webhook).map(({ path }, index) => ({
    what: `The path /hooks/${path}`,
    at: hookAt(on?.webhook, index),
    fix: 'Give one of them another `path`.',
  }));
  const tool = { what: `The tool's name ${flowToolName(name)}`, at: ['on', 'tool'], fix: 'Rename one of the flows.' };
  return on?.tool ? [...paths, tool] : paths;
}

/** The paths and the tool's name of a flow that one of the others has too. */
export function clashesOf(flow: Triggered, others: readonly ProjectFlow[]): Problem[] {
  return claimsOf(flow).flatMap(({ what, at, fix }) => {
    const holder = others.find((other) => other.name !== flow.name && claimsOf(other).some((c) => c.what === what));
    return holder ? { at, isKey: true, message: `${what} is taken by ${holder.name}, in ${holder.file}. ${fix}` } : [];
  });
}
