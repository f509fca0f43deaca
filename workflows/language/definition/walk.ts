/** What a definition's nodes are and hold. The checker and the interpreter share it. */
import type { ValuePath } from '../../../core/action-call.js';
import { DETACH_TYPE } from '../../../core/detach.js';
import { isRecord, mapValues, type JsonObject } from '../../../core/json.js';
import { approvalOfTool, childFlowsOf } from './agent-tool.js';
import type { Notify, ToolApproval } from './approval.js';
import { type Field, templateFields } from './fields.js';
import type { Definition, DefinitionNode, StepBody, StepDefinition } from './schema.js';

export const LEAF_FORMS = ['uses', 'set', 'fail', 'sleep', 'approval', 'wait', 'workflow', 'agent'] as const;
export const CONTAINER_FORMS = ['forEach', 'loop', 'parallel', 'steps'] as const;

export type LeafForm = (typeof LEAF_FORMS)[number];
export type ContainerForm = (typeof CONTAINER_FORMS)[number];
export type Form = LeafForm | ContainerForm;

/** A step that has passed the checker, by its one form. Narrowing on `form` makes that form's key required. */
export type FormedStep<Forms extends Form = Form> = {
  [Key in Forms]: { readonly form: Key; readonly node: StepDefinition & Required<Pick<StepDefinition, Key>> };
}[Forms];

/** The forms that a node has. A valid one has exactly one. */
export function formsOf(node: StepBody): Form[] {
  const repeats = node.forEach !== undefined || node.loop !== undefined;
  return [...LEAF_FORMS, ...CONTAINER_FORMS].filter(
    (form) => node[form] !== undefined && !(form === 'steps' && repeats),
  );
}

/** In the definition that a run carries, an agent may also have a `fail`: see `guardedFromOlderWorkers`. */
export function formOf(node: StepBody): Form {
  return node.agent ? 'agent' : (formsOf(node)[0] ?? 'set');
}

export function withForm(node: StepDefinition): FormedStep {
  return { form: formOf(node), node } as FormedStep;
}

export function isContainerForm(form: string): form is ContainerForm {
  return (CONTAINER_FORMS as readonly string[]).includes(form);
}

/** A main step's `type`: the action's name, or else the form's. */
export function typeOfStep(node: StepBody): string {
  return node.uses ?? (node.detach ? DETACH_TYPE : formOf(node));
}

/** Whether a step has a `retry` that allows a second attempt. Without `attempts`, only calls have one. */
export function hasRetries({ retry, uses, agent, write, detach }: StepBody): boolean {
  if (retry?.attempts !== undefined) return retry.attempts > 1;
  return retry !== undefined && ((uses ?? agent ?? write) !== undefined || detach === true);
}

export function innerSteps(node: StepBody): readonly StepDefinition[] {
  return node.steps ?? node.parallel ?? [];
}

/** The steps inside a node whose ids stay visible after it. */
export function visibleInside(node: StepBody): StepDefinition[] {
  return node.forEach === undefined ? innerSteps(node).flatMap((child) => [child, ...visibleInside(child)]) : [];
}

/** A node and all that it holds, its `recover` and `undo` included. */
export function nodesIn(node: DefinitionNode): DefinitionNode[] {
  const handlers = [node.recover, node.undo].filter((handler) => handler !== undefined);
  return [node, ...[...innerSteps(node), ...handlers].flatMap(nodesIn)];
}

export function allNodes(definition: Definition): DefinitionNode[] {
  return [...definition.steps, ...(definition.onFailure ?? [])].flatMap(nodesIn);
}

/** The TypeScript flows that a YAML run can start. A plan holds all the others. */
export function codeChildrenOf({
  flows,
}: {
  readonly flows: Readonly<Record<string, { readonly definition: Definition }>>;
}): string[] {
  const names = Object.values(flows).flatMap(({ definition }) => allNodes(definition).flatMap(childFlowsOf));
  return [...new Set(names)].filter((name) => !Object.hasOwn(flows, name));
}

type Placed<Value> = [value: Value, at: ValuePath];

/** The approvals of an agent's tools, each with its place in the node. */
function toolApprovalsOf({ agent }: StepBody): Placed<ToolApproval>[] {
  return (agent?.tools ?? []).flatMap((tool, index): Placed<ToolApproval>[] => {
    const approval = approvalOfTool(tool);
    return approval ? [[approval, ['agent', 'tools', index, 'approval']]] : [];
  });
}

/** The node's own approval, or those of its tools. */
export function approvalsOf(node: StepBody): Placed<ToolApproval>[] {
  return node.approval ? [[node.approval, ['approval']]] : toolApprovalsOf(node);
}

/** The notifications that a node spells out. */
export function notificationsOf(node: StepBody): Placed<Notify>[] {
  return approvalsOf(node).flatMap(([{ notify }, at]): Placed<Notify>[] =>
    notify ? [[notify, [...at, 'notify']]] : [],
  );
}

/** A node's own fields, without those of the steps inside it. */
export function fieldsOf(node: StepBody): Field[] {
  const plain = ['set', 'fail', 'sleep', 'timeout', 'wait', 'forEach'] as const;
  const { instructions, prompt, tools = [] } = node.agent ?? {};
  return [
    ...templateFields(node.if, ['if'], { isCondition: true }),
    ...templateFields(node.with, ['with'], { isActionInput: node.uses !== undefined }),
    ...plain.flatMap((key) => templateFields(node[key], [key])),
    ...templateFields({ ...node.approval, notify: undefined }, ['approval']),
    ...notificationsOf(node).flatMap(([notify, at]) =>
      templateFields(notify.with, [...at, 'with'], { sees: 'approval', isActionInput: true }),
    ),
    ...templateFields({ instructions, prompt }, ['agent']),
    ...tools.flatMap((tool, index) =>
      templateFields(tool.with, ['agent', 'tools', index, 'with'], {
        sees: 'args',
        isActionInput: tool.uses !== undefined,
      }),
    ),
    ...toolApprovalsOf(node).flatMap(([{ message, approvers }, at]) => [
      ...templateFields(message, [...at, 'message'], { sees: 'toolCall' }),
      ...templateFields(approvers, [...at, 'approvers']),
    ]),
    ...templateFields(node.retry?.if, ['retry', 'if'], { sees: 'error', isCondition: true }),
    ...templateFields(node.segment, ['segment'], { sees: 'item', isCondition: true }),
    ...templateFields(node.loop?.until, ['loop', 'until'], { sees: 'pass', isCondition: true }),
    ...(node.verify ?? []).flatMap((check, index) => [
      ...templateFields(check.that, ['verify', index, 'that'], { sees: 'output', isCondition: true }),
      ...templateFields(check.message, ['verify', index, 'message'], { sees: 'output' }),
      ...templateFields(check.with, ['verify', index, 'with'], { sees: 'output', isActionInput: true }),
    ]),
    ...(node.write ?? []).flatMap((write, index) =>
      templateFields(write.with, ['write', index, 'with'], { sees: 'output', isActionInput: true }),
    ),
  ];
}

/** Ajv overflows its stack on an inner schema that has both `$id` and `$ref`. */
function withRefInAllOf({ $ref, ...schema }: JsonObject): JsonObject {
  return $ref === undefined ? schema : { ...schema, allOf: [{ $ref }, ...[schema.allOf ?? []].flat()] };
}

/** One schema for a map that has a schema for each input. */
export function inputSchemaOf(inputs: Readonly<Record<string, JsonObject>> = {}): JsonObject {
  // An input's own `$ref: '#/…'` means that input's schema, so it needs a base of its own.
  const rooted = (schema: JsonObject, name: string): JsonObject =>
    JSON.stringify(schema).includes('"$ref":"#')
      ? { $id: `input:${encodeURIComponent(name.toWellFormed())}`, ...withRefInAllOf(schema) }
      : schema;
  // A default of null is how an input is made optional, whatever its type.
  const optional = (schema: JsonObject): JsonObject =>
    schema.default === null ? { default: null, anyOf: [schema, { type: 'null' }] } : schema;
  return {
    type: 'object',
    properties: mapValues(inputs, (schema, name) => optional(rooted(schema, name))),
    required: Object.entries(inputs).flatMap(([name, schema]) => (schema.default === undefined ? name : [])),
    additionalProperties: false,
  };
}

export function withDefaults(inputs: Readonly<Record<string, JsonObject>> = {}, given: unknown): unknown {
  const defaults = Object.entries(inputs).flatMap(([name, schema]) =>
    schema.default === undefined ? [] : [[name, schema.default] as const],
  );
  const input = given ?? {};
  return isRecord(input) ? { ...Object.fromEntries(defaults), ...input } : input;
}

/** A tool's `input` is a whole schema, or a schema for each argument as `inputs` has. */
export function toolSchemaOf(input: JsonObject): JsonObject {
  return input.type === 'object' ? input : inputSchemaOf(input as Record<string, JsonObject>);
}
