/** Checks a definition's calls of the project's own actions against those actions' input schemas. */
import type { z } from 'zod';
import type { ValuePath } from '../../../core/action-call.js';
import { isList, isRecord } from '../../../core/json.js';
import { suggest } from '../../../core/suggest.js';
import { ACTION_INPUTS } from '../../../workflows/language/definition/actions.js';
import { fileErrors, problemsOf, valueAt, type Problem } from '../../../workflows/language/definition/problems.js';
import type { ProjectActions } from '../../code/actions.js';
import { formatInvalid } from '../../flows/index.js';

interface Call {
  readonly at: ValuePath;
  readonly uses: string;
  /** Undefined for an agent's tool that has no `with`, whose input is the model's. */
  readonly input: unknown;
}

/** The keys under which a definition holds steps, checks, writes, tools and notifications. All others hold data. */
const HOLDS_CALLS = [
  'steps',
  'onFailure',
  'parallel',
  'recover',
  'undo',
  'verify',
  'write',
  'agent',
  'tools',
  'approval',
  'notify',
];

function callsIn(value: unknown, at: ValuePath): Call[] {
  if (isList(value)) return value.flatMap((item, index) => callsIn(item, [...at, index]));
  if (!isRecord(value)) return [];
  const inner = HOLDS_CALLS.flatMap((key) => callsIn(value[key], [...at, key]));
  if (typeof value.uses !== 'string') return inner;
  const isTool = at.at(-2) === 'tools';
  return [{ at, uses: value.uses, input: isTool ? value.with : (value.with ?? {}) }, ...inner];
}

function holdsExpression(value: unknown): boolean {
  return value !== undefined && JSON.stringify(value).includes('${{');
}

/** Whether an issue remains whatever the expressions in `input` evaluate to. */
function isCertain(issue: z.core.$ZodIssue, input: unknown): boolean {
  // A refinement may have read any other field.
  if (issue.code === 'custom') return !holdsExpression(input);
  const value = valueAt(input, issue.path);
  const isAboutShape = issue.code === 'unrecognized_keys' || issue.code === 'invalid_type';
  return !holdsExpression(value) || (isAboutShape && typeof value !== 'string');
}

/** `z.object` drops a key that it does not list, so a misspelled key would silently get its default. */
function droppedKeys(schema: z.ZodType, input: unknown): Problem[] {
  const { type, shape, catchall } = schema._zod.def as Partial<z.core.$ZodObjectDef>;
  if (type !== 'object' || catchall || !isRecord(input)) return [];
  const known = Object.keys(shape ?? {});
  return Object.keys(input)
    .filter((key) => !known.includes(key))
    .map((key) => ({ at: [key], isKey: true, message: `Unknown key "${key}". ${suggest(key, known)}` }));
}

async function inputProblems(schema: z.ZodType, input: unknown): Promise<Problem[]> {
  try {
    const issues = (await schema.safeParseAsync(input, { error: fileErrors })).error?.issues ?? [];
    const certain = issues.filter((issue) => isCertain(issue, input));
    // Under `with`, so that an issue with the whole input names that key.
    const rooted = certain.map((issue) => ({ ...issue, path: ['with', ...issue.path] }));
    const dropped = droppedKeys(schema, input).map((problem) => ({ ...problem, at: ['with', ...problem.at] }));
    return [...dropped, ...problemsOf({ with: input }, rooted)];
  } catch {
    // A transform may throw on the text of an expression, and zod 3 has other internals. The run checks such input.
    return [];
  }
}

async function problemsOfCall({ uses, input }: Call, actions: ProjectActions): Promise<Problem[]> {
  const action = actions.valid.get(uses);
  if (action) return input === undefined ? [] : inputProblems(action.input, input);
  const broken = actions.invalid.find(({ name }) => name === uses);
  const message = broken
    ? `The action "${uses}" does not load. ${formatInvalid([broken])}`
    : `actions/${uses}.ts exports no action. Export what defineAction returns.`;
  return [{ at: ['uses'], message }];
}

/** @param definition One that has passed the language's own checks. */
export function callsOfProjectActions(definition: unknown): Call[] {
  return callsIn(definition, []).filter(({ uses }) => !Object.hasOwn(ACTION_INPUTS, uses));
}

export async function callProblems(definition: unknown, actions: ProjectActions): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const call of callsOfProjectActions(definition)) {
    for (const problem of await problemsOfCall(call, actions))
      problems.push({ ...problem, at: [...call.at, ...problem.at] });
  }
  return problems;
}
