/** Applies a flow's `on.fault` to an alert. No I/O. */
import { SteptrailError } from '../../core/errors.js';
import { truncate, ownValue } from '../../core/json.js';
import { faultInputOf } from '../../workflows/language/definition/triggers/fault.js';
import type { Variables } from '../../workflows/language/expressions/evaluate.js';
import { evaluateCondition, renderCall, TemplateError } from '../../workflows/language/expressions/template.js';
import type { ProjectFlow } from '../flows/flow.js';
import { inputSchema } from '../flows/input.js';

/** Undefined when the flow is not to start. Throws INVALID_INPUT when an expression fails. */
export function startOnFault(
  flow: ProjectFlow,
  alert: object,
  vars: Readonly<Record<string, unknown>>,
): { readonly input: unknown } | undefined {
  const trigger = flow.on?.fault;
  // As JSON, it has no undefined fields, and reads the same whether or not it was stored in between.
  const fault: unknown = JSON.parse(JSON.stringify(alert));
  const variables: Variables = (name) => ownValue<unknown>({ fault, vars }, name);
  try {
    if (!trigger || !evaluateCondition(trigger.if ?? true, variables)) return undefined;
    return { input: renderCall(faultInputOf(trigger, inputSchema(flow)), variables).value };
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new SteptrailError(
      'INVALID_INPUT',
      `In on.fault, \`${truncate(error.expression, 300)}\` failed on this fault: ${truncate(error.message, 500)}`,
    );
  }
}
