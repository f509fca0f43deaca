/** Checks one node, apart from its expressions and the steps inside it. */
import type { z } from 'zod';
import type { ValuePath } from '../../../core/action-call.js';
import { isUnderBaseUrl, outsideBaseUrlMessage } from '../../../core/base-url.js';
import { isRecord, messageOf, ownValue, type JsonObject } from '../../../core/json.js';
import { TOOL_NAME } from '../../../core/model-turn.js';
import { isReservedName } from '../../../core/names.js';
import { suggest } from '../../../core/suggest.js';
import { assertSchema, schemaMismatch } from '../json-schema.js';
import { readWakeTime } from '../wake-time.js';
import { ACTION_INPUTS } from './actions.js';
import { toolNameOf } from './agent-tool.js';
import { RESERVED_VARIABLES } from './check-expression.js';
import { templateFields } from './fields.js';
import { REQUIRED_HINT } from './hints.js';
import { fileErrors, problemsOf, valueAt, type Problem } from './problems.js';
import type { AgentTool, Check, StepBody } from './schema.js';
import {
  approvalsOf,
  CONTAINER_FORMS,
  formsOf,
  hasRetries,
  LEAF_FORMS,
  notificationsOf,
  toolSchemaOf,
} from './walk.js';

/** The names that a project has. One that is left out is not checked. */
export interface ProjectNames {
  readonly actions?: readonly string[];
  readonly workflows?: readonly string[];
  readonly vars?: readonly string[];
  /** The `baseUrl` of each. */
  readonly connections?: Readonly<Record<string, string>>;
  readonly mcpServers?: readonly string[];
  readonly rateLimits?: readonly string[];
}

function isComputed(value: unknown): boolean {
  return typeof value === 'string' && value.includes('${{');
}

function under(at: ValuePath, problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, at: [...at, ...problem.at] }));
}

function unknownName(
  key: string,
  what: string,
  name: string | undefined,
  valid: readonly string[] | undefined,
): Problem[] {
  return name === undefined || !valid || valid.includes(name)
    ? []
    : [{ at: [key], message: `There is no ${what} "${name}". ${suggest(name, valid)}` }];
}

function misplacedKeys(node: object, keys: readonly string[], areAllowed: boolean, where: string): Problem[] {
  return areAllowed
    ? []
    : keys
        .filter((key) => key in node)
        .map((key) => ({ at: [key], isKey: true, message: `"${key}" belongs only ${where}.` }));
}

function schemaProblems(at: ValuePath, schema: JsonObject | undefined): Problem[] {
  try {
    if (schema) assertSchema(schema);
    return [];
  } catch (error) {
    return [{ at, message: `This is not a valid JSON Schema: ${messageOf(error)}.` }];
  }
}

/** What is wrong with the schema of one input, or of one field of an approval. */
export function inputProblems(schema: JsonObject, at: ValuePath = []): Problem[] {
  if (typeof schema.required === 'boolean') return [{ at: [...at, 'required'], isKey: true, message: REQUIRED_HINT }];
  const invalid = schemaProblems(at, schema);
  const hasDefault = schema.default !== undefined && schema.default !== null;
  if (invalid.length > 0 || !hasDefault) return invalid;
  const mismatch = schemaMismatch(schema, schema.default, 'the default');
  return mismatch
    ? [{ at: [...at, 'default'], message: `The default does not match its own schema: ${mismatch}.` }]
    : [];
}

/** Whether the written start of a `url` leaves `baseUrl`, whatever an expression adds to it. */
function isWrittenOutside(url: unknown, baseUrl: string): boolean {
  if (typeof url !== 'string') return false;
  const written = isComputed(url) ? url.slice(0, url.lastIndexOf('/', url.indexOf('${{')) + 1) : url;
  if (!/^https?:\/\//i.test(written) || !URL.canParse(written)) return false;
  const [start, base] = [new URL(written), new URL(baseUrl)];
  return !isUnderBaseUrl(start, base) && !(isComputed(url) && isUnderBaseUrl(base, start));
}

function connectionProblems(input: unknown, { connections }: ProjectNames): Problem[] {
  const name = valueAt(input, ['connection']);
  if (typeof name !== 'string' || isComputed(name) || !connections) return [];
  const baseUrl = ownValue(connections, name);
  if (baseUrl === undefined)
    return unknownName('connection', 'entry of `connections` in steptrail.yaml named', name, Object.keys(connections));
  return isWrittenOutside(valueAt(input, ['url']), baseUrl)
    ? [{ at: ['url'], message: outsideBaseUrlMessage(name, baseUrl) }]
    : [];
}

export function callProblems(call: { uses?: string; with?: unknown }, known: ProjectNames): Problem[] {
  if (call.uses === undefined) return [];
  const schema = ownValue<z.ZodType>(ACTION_INPUTS, call.uses);
  if (!schema)
    return unknownName('uses', 'action', call.uses, known.actions && [...Object.keys(ACTION_INPUTS), ...known.actions]);
  const input = call.with ?? {};
  const issues = schema.safeParse(input, { error: fileErrors }).error?.issues ?? [];
  const certain = issues.filter(({ path }) => !isComputed(valueAt(input, path)));
  return under(
    ['with'],
    [...problemsOf(input, certain), ...(call.uses === 'http' ? connectionProblems(input, known) : [])],
  );
}

function checkProblems(check: Check, known: ProjectNames): Problem[] {
  if ([check.that, check.schema, check.uses].filter((kind) => kind !== undefined).length !== 1) {
    return [{ at: [], message: 'A check has exactly one of `that`, `schema` and `uses`.' }];
  }
  return [
    ...misplacedKeys(check, ['with'], check.uses !== undefined, 'beside `uses`'),
    ...schemaProblems(['schema'], check.schema),
    ...callProblems(check, known),
  ];
}

function toolProblems(tool: AgentTool, earlier: readonly AgentTool[], known: ProjectNames): Problem[] {
  if (tool.mcp !== undefined) {
    return [
      ...misplacedKeys(
        tool,
        ['name', 'description', 'input', 'uses', 'workflow', 'with'],
        false,
        'on a tool that has no `mcp`',
      ),
      ...unknownName('mcp', 'server in mcpServers named', tool.mcp, known.mcpServers),
    ];
  }
  const name = toolNameOf(tool);
  if (name === undefined || (tool.uses === undefined) === (tool.workflow === undefined))
    return [{ at: [], message: 'A tool has `name` and `uses`, or else `workflow`, or else `mcp`.' }];
  const nameAt = [tool.name === undefined ? 'workflow' : 'name'];
  if (!TOOL_NAME.test(name))
    return [{ at: nameAt, message: `Model providers refuse "${name}" as a tool's name. Give the tool a \`name\`.` }];
  if (earlier.some((other) => toolNameOf(other) === name))
    return [{ at: nameAt, message: `Two tools are named "${name}". Rename one.` }];
  if (tool.input && tool.input.type !== 'object' && !Object.values(tool.input).every(isRecord)) {
    return [
      {
        at: ['input'],
        message: "A tool's input is a JSON Schema of type object, or a map with a schema for each argument.",
      },
    ];
  }
  return [
    ...misplacedKeys(tool, ['only'], false, 'beside `mcp`'),
    ...schemaProblems(['input'], tool.input && toolSchemaOf(tool.input)),
    ...unknownName('workflow', 'workflow', tool.workflow, known.workflows),
    ...callProblems({ uses: tool.uses, with: tool.with ?? '${{ args }}' }, known),
  ];
}

function formProblems(node: StepBody): Problem[] {
  const [form, second] = formsOf(node);
  if (form === undefined)
    return [
      { at: [], message: `This step does nothing. Give it one of: ${[...LEAF_FORMS, ...CONTAINER_FORMS].join(', ')}.` },
    ];
  if (second)
    return [
      {
        at: [second],
        isKey: true,
        message: `A step has one form, but this has "${form}" and "${second}". Make two steps.`,
      },
    ];
  if ((form === 'forEach' || form === 'loop') && !node.steps)
    return [{ at: [form], isKey: true, message: `"${form}" needs "steps" beside it.` }];
  if (typeof node.forEach === 'string' && !isComputed(node.forEach)) {
    return [{ at: ['forEach'], message: `"forEach" takes a list. For an expression, write \${{ ${node.forEach} }}.` }];
  }
  const callsActions = form === 'uses' || form === 'agent' || node.verify !== undefined || node.write !== undefined;
  return [
    ...misplacedKeys(node, ['heartbeatTimeout'], callsActions, 'beside `uses`, `agent`, `verify` or `write`'),
    ...misplacedKeys(node, ['local'], form === 'uses', "beside `uses`, or at the flow's top level"),
    ...misplacedKeys(node, ['with'], form === 'uses' || form === 'workflow', 'beside `uses` or `workflow`'),
    ...misplacedKeys(node, ['as', 'concurrency', 'segment'], form === 'forEach', 'beside `forEach`'),
    ...misplacedKeys(
      node,
      ['readOnly'],
      ['uses', 'agent', 'workflow'].includes(form) && !('undo' in node),
      'beside `uses`, `agent` or `workflow`, in a step with no `undo`',
    ),
    ...misplacedKeys(node, ['detach'], form === 'workflow', 'beside `workflow`'),
    ...misplacedKeys(node, ['readOnly'], !node.detach, 'in a step with no `detach`, since starting a flow is a write'),
    ...misplacedKeys(
      node,
      ['timeout'],
      !node.detach,
      'in the detached flow itself, since this step does not wait for it',
    ),
    ...misplacedKeys(node, ['interruptible'], form === 'uses' && 'undo' in node, 'beside `uses` and `undo`'),
    ...misplacedKeys(node, ['rateLimit'], form === 'uses' || form === 'agent', 'beside `uses` or `agent`'),
  ];
}

function reservedNameProblems({ as: itemName, wait }: StepBody): Problem[] {
  const problems: Problem[] = [];
  const report = (at: ValuePath, name: string): void => {
    problems.push({ at, message: `"${name}" is reserved. Choose another name.` });
  };
  if (itemName !== undefined && RESERVED_VARIABLES.includes(itemName)) report(['as'], itemName);
  // Temporal keeps names that begin with two underscores for itself.
  if (wait && (isReservedName(wait.signal) || wait.signal.startsWith('__'))) report(['wait', 'signal'], wait.signal);
  return problems;
}

function approverProblems(node: StepBody): Problem[] {
  return approvalsOf(node).flatMap(([{ approvers }, at]) =>
    typeof approvers !== 'string' || isComputed(approvers)
      ? []
      : { at: [...at, 'approvers'], message: `"approvers" takes a list. Write [${approvers}].` },
  );
}

function wakeTimeProblems({ sleep }: StepBody): Problem[] {
  const time = typeof sleep === 'object' && !isComputed(sleep.until) ? readWakeTime(sleep.until) : undefined;
  return typeof time === 'string' ? [{ at: ['sleep', 'until'], message: time }] : [];
}

function retryProblems(node: StepBody): Problem[] {
  if (node.retry?.if === undefined || hasRetries(node)) return [];
  const message = 'This step has one attempt, so "if" would never be evaluated. Give `attempts` of 2 or more.';
  return [{ at: ['retry', 'if'], isKey: true, message }];
}

function fieldProblems(schema: JsonObject): Problem[] {
  const { default: proposed, ...keywords } = schema;
  const misplaced = templateFields(keywords, []).find(({ text }) => isComputed(text));
  if (misplaced) return [{ at: misplaced.at, message: 'In a field, only `default` may hold ${{ }}.' }];
  // A computed default is checked when the step runs.
  return inputProblems(templateFields(proposed, []).some(({ text }) => isComputed(text)) ? keywords : schema);
}

export function nodeProblems(node: StepBody, at: ValuePath, known: ProjectNames): Problem[] {
  const tools = node.agent?.tools ?? [];
  return under(at, [
    ...formProblems(node),
    ...callProblems(node, known),
    ...unknownName('workflow', 'workflow', node.workflow, known.workflows),
    ...unknownName('rateLimit', 'entry of `rateLimits` in steptrail.yaml named', node.rateLimit, known.rateLimits),
    ...reservedNameProblems(node),
    ...wakeTimeProblems(node),
    ...retryProblems(node),
    ...approverProblems(node),
    ...notificationsOf(node).flatMap(([notify, place]) => under(place, callProblems(notify, known))),
    ...Object.entries(node.approval?.fields ?? {}).flatMap(([name, schema]) =>
      under(['approval', 'fields', name], fieldProblems(schema)),
    ),
    ...(node.verify ?? []).flatMap((check, index) => under(['verify', index], checkProblems(check, known))),
    ...(node.write ?? []).flatMap((write, index) => under(['write', index], callProblems(write, known))),
    ...schemaProblems(['agent', 'schema'], node.agent?.schema),
    ...tools.flatMap((tool, index) =>
      under(['agent', 'tools', index], toolProblems(tool, tools.slice(0, index), known)),
    ),
  ]);
}
