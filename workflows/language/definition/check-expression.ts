/** Finds what is wrong with an expression before any run evaluates it. */
import { truncate, isList, isRecord, messageOf, ownValue } from '../../../core/json.js';
import { APPROVAL_KEYS } from '../../../core/notification.js';
import { suggest } from '../../../core/suggest.js';
import { COMPREHENSIONS, FUNCTIONS, TYPE_NAMES } from '../expressions/functions.js';
import { parseExpression, secretName, splitTemplate, type Ast } from '../expressions/parse.js';
import { usesOf, type Uses } from '../expressions/references.js';
import { foreignTemplateIn, foreignTemplateMessage, type OurNames } from './check-foreign-template.js';
import { expressionsOf } from './field-expressions.js';
import type { Field } from './fields.js';
import { FUNCTION_HINTS, JSON_NUMBER_HINT, OR_DEFAULT_HINT, VARIABLE_HINTS } from './hints.js';
import type { Problem } from './problems.js';

export interface VisibleNames {
  readonly inputs: readonly string[];
  /** Undefined where the project's settings are not known. */
  readonly vars: readonly string[] | undefined;
  readonly locals: readonly string[];
  /** The ids that have a result here. */
  readonly steps: ReadonlySet<string>;
  /** Why a step id is not visible here. Undefined for an id that the file does not have. */
  readonly whyHidden: (id: string) => string | undefined;
}

const GLOBALS = ['inputs', 'vars', 'steps', 'execution'];
const RESULT_KEYS = ['output', 'status', 'error'];
const EXECUTION_KEYS = ['id', 'url', 'consoleUrl', 'projectId', 'startedAt', 'scheduledAt', 'trigger', 'environment'];
const ERROR_KEYS = ['type', 'message', 'step', 'status', 'body'];

export const RESERVED_VARIABLES = [
  ...GLOBALS,
  'secrets',
  'index',
  'previous',
  'output',
  'error',
  'args',
  'cel',
  'optional',
];

export function unknownKey(
  what: string,
  key: string | undefined,
  valid: readonly string[] | undefined,
): string | undefined {
  return key === undefined || !valid || valid.includes(key)
    ? undefined
    : `there is no ${what} "${key}". ${suggest(key, valid)}`;
}

/** Like `unknownKey`, but recognizes that `inputs.order-id` means the input `order-id`. */
function unknownUserKey(
  holder: string,
  what: string,
  key: string | undefined,
  valid: readonly string[] | undefined,
): string | undefined {
  const fault = unknownKey(what, key, valid);
  const hyphenated = fault && valid?.find((name) => name.startsWith(`${key ?? ''}-`));
  return hyphenated ? `a hyphen reads as a minus. Write ${holder}['${hyphenated}'].` : fault;
}

export function unknownVar(key: string | undefined, vars: readonly string[] | undefined): string | undefined {
  return unknownUserKey('vars', 'entry of `vars` in steptrail.yaml named', key, vars);
}

function stepReferenceProblem(
  id: string | undefined,
  key: string | undefined,
  visible: VisibleNames,
): string | undefined {
  if (id === undefined) return undefined;
  if (!visible.steps.has(id)) return visible.whyHidden(id) ?? unknownKey('step', id, [...visible.steps]);
  return key === 'outputs'
    ? `a step has one output. Write steps.${id}.output.`
    : unknownKey('field of a step', key, RESULT_KEYS);
}

function referenceProblem([name = '', key, subkey]: readonly string[], visible: VisibleNames): string | undefined {
  if (name === 'secrets')
    return "a secret stands alone in its braces, as ${{ secrets.NAME }}, within an action's `with`.";
  if (name === 'steps') return stepReferenceProblem(key, subkey, visible);
  if (name === 'inputs') return unknownUserKey(name, 'input', key, visible.inputs);
  if (name === 'vars') return unknownVar(key, visible.vars);
  if (name === 'execution') return unknownKey('field of execution', key, EXECUTION_KEYS);
  if (visible.locals.includes(name))
    return name === 'error' ? unknownKey('field of error', key, ERROR_KEYS) : undefined;
  if (TYPE_NAMES.includes(name)) return undefined;
  const fix = visible.steps.has(name)
    ? `Write steps.${name}.output.`
    : (ownValue(VARIABLE_HINTS, name) ?? suggest(name, [...GLOBALS, ...visible.locals]));
  return `"${name}" is not in scope. ${fix}`;
}

const FUNCTION_NAMES = [...Object.keys(FUNCTIONS), ...COMPREHENSIONS];

function functionCallProblem({ name, args }: Uses['calls'][number]): string | undefined {
  const builtin = ownValue(FUNCTIONS, name);
  if (!builtin)
    return `there is no function ${name}(). ${ownValue(FUNCTION_HINTS, name) ?? suggest(name, FUNCTION_NAMES)}`;
  try {
    builtin.checkWritten?.(args);
  } catch (error) {
    return messageOf(error);
  }
  const [least, most] = builtin.arity;
  if (args.length >= least && args.length <= most) return undefined;
  const wanted = least === most ? least : `${least} to ${most}`;
  return `${name}() takes ${wanted} values, not ${args.length}.`;
}

function isAst(node: unknown): node is Ast {
  return isRecord(node) && 'op' in node;
}

function isNonBooleanLiteral({ op, args }: Ast): boolean {
  return op === 'list' || op === 'map' || (op === 'value' && typeof args !== 'boolean');
}

/** Finds `a || 'default'` at any depth. */
function hasOrDefault(node: unknown): boolean {
  if (isList(node)) return node.some(hasOrDefault);
  if (!isAst(node)) return false;
  return (node.op === '||' && node.args.some(isNonBooleanLiteral)) || hasOrDefault(node.args);
}

/** Finds a `jsonNumber()` at any depth, other than inside a `toJSON()`. */
function givesJsonNumber(node: unknown): boolean {
  if (isList(node)) return node.some(givesJsonNumber);
  if (!isAst(node)) return false;
  const called = node.op === 'call' || node.op === 'rcall' ? node.args[0] : undefined;
  return called === 'jsonNumber' || (called !== 'toJSON' && givesJsonNumber(node.args));
}

/** Why a variable with the keys that follow it cannot be read, if it cannot. */
type ReferenceCheck = (reference: readonly string[]) => string | undefined;

function expressionProblem(source: string, field: Field, problemOf: ReferenceCheck): string | undefined {
  const ast = parseExpression(source);
  if (field.isActionInput && secretName(ast) !== undefined) return undefined;
  if (hasOrDefault(ast)) return OR_DEFAULT_HINT;
  if (!field.isActionInput && givesJsonNumber(ast)) return JSON_NUMBER_HINT;
  const { references, calls, misuses } = usesOf(ast);
  if (misuses[0] !== undefined) return `write it as ${misuses[0]}.`;
  return [...calls.map(functionCallProblem), ...references.map(problemOf)].find(Boolean);
}

/** Checks a field of a step, or of the flow's `output`. */
export function checkField(field: Field, visible: VisibleNames, locals = visible.locals): Problem[] {
  // Elsewhere `approval` may be the name of a list's item.
  const problemOf: ReferenceCheck = (reference) =>
    field.sees === 'approval' && reference[0] === 'approval'
      ? unknownKey('field of approval', reference[1], APPROVAL_KEYS)
      : referenceProblem(reference, visible);
  return checkExpressions(field, problemOf, locals);
}

function foreignTemplateProblems({ at, text, isCondition }: Field, names: OurNames): Problem[] {
  if (isCondition) return [];
  // Each expression is replaced by a pair of braces, so that no template match spans it.
  const outside = splitTemplate(text).map((piece) => ('text' in piece ? piece.text : ' {} '));
  const found = foreignTemplateIn(outside.join(''), names);
  return found ? [{ at, text: found.written, message: foreignTemplateMessage(found) }] : [];
}

/** @param locals The variables in scope that another engine's template may not name, beyond the globals. */
export function checkExpressions(field: Field, problemOf: ReferenceCheck, locals: readonly string[] = []): Problem[] {
  let sources: string[];
  try {
    sources = expressionsOf(field);
  } catch (error) {
    return [{ at: field.at, message: `Bad expression: ${messageOf(error)}.` }];
  }
  const has = (path: readonly string[]): boolean => GLOBALS.includes(path[0] ?? '') && problemOf(path) === undefined;
  const ofExpressions = sources.flatMap((source): Problem | [] => {
    let fault: string | undefined;
    try {
      fault = expressionProblem(source, field, problemOf);
    } catch (error) {
      const hyphenated = /steps\.\w+-\w/.test(source) ? ' Step ids have _ in place of a hyphen.' : '';
      fault = `${messageOf(error)}. Expressions are CEL, as in inputs.count > 0 ? 'some' : 'none'.${hyphenated}`;
    }
    return fault === undefined
      ? []
      : { at: field.at, text: source, message: `Bad expression \`${truncate(source, 120)}\`: ${fault}` };
  });
  return [...ofExpressions, ...foreignTemplateProblems(field, { locals, has })];
}
