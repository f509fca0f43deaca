import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { valueForFlow, parseIfJsonText } from '../../core/json-text.js';
import type { JsonObject } from '../../core/json.js';
import { describeIssues } from '../../workflows/define-workflow.js';
import { inputSchemaOf, withDefaults } from '../../workflows/language/definition/walk.js';
import { schemaMismatch } from '../../workflows/language/json-schema.js';
import type { ProjectFlow } from './flow.js';

const schemas = new WeakMap<ProjectFlow, JsonObject>();

function buildInputSchema(flow: ProjectFlow): JsonObject {
  if (flow.kind === 'yaml') return inputSchemaOf(flow.definition.inputs);
  return flow.input ? (z.toJSONSchema(flow.input, { io: 'input', unrepresentable: 'any' }) as JsonObject) : {};
}

/** The JSON Schema of a flow's input. A TypeScript flow that declares none takes anything. */
export function inputSchema(flow: ProjectFlow): JsonObject {
  const schema = schemas.get(flow) ?? buildInputSchema(flow);
  schemas.set(flow, schema);
  return schema;
}

/** Coerces a caller's input: if the flow takes a map, JSON text for a map is parsed. */
export function coerceInput(flow: ProjectFlow, given: unknown): unknown {
  const spelled = inputSchema(flow).type === 'object' ? parseIfJsonText(given) : undefined;
  return spelled ?? valueForFlow(given) ?? undefined;
}

/** Why an input does not match the flow's schema, if it does not. */
export function inputMismatch(flow: ProjectFlow, given: unknown): string | undefined {
  if (flow.kind === 'yaml')
    return schemaMismatch(inputSchema(flow), withDefaults(flow.definition.inputs, given), 'input');
  const issues = flow.input?.safeParse(given ?? {}).error?.issues;
  return issues && describeIssues(issues, 'input');
}

/** The input to start a flow with. Throws INVALID_INPUT when it does not match the flow's schema. */
export function checkInput(flow: ProjectFlow, given: unknown): unknown {
  const input = flow.kind === 'yaml' ? withDefaults(flow.definition.inputs, given) : given;
  const reason = inputMismatch(flow, given);
  if (reason === undefined) return input;
  throw new SteptrailError(
    'INVALID_INPUT',
    `${reason}. No run was started. workflow_list gives the input schema of ${flow.name}.`,
  );
}
