/** A flow's `on.fault`, and its checks. */
import { z } from 'zod';
import { isRecord, type JsonObject } from '../../../../core/json.js';
import { TYPE_NAMES } from '../../expressions/functions.js';
import { checkExpressions, unknownKey, unknownVar } from '../check-expression.js';
import { templateFields } from '../fields.js';
import type { Problem } from '../problems.js';
import { inputKeyProblems, type TriggeredFlow } from './check-input.js';

const FAULT_KEYS = ['text', 'state', 'cause', 'group', 'consoleUrl'];

export const faultTrigger = z
  .strictObject(
    {
      if: z
        .union([z.string(), z.boolean()], { error: "must be an expression, such as fault.state == 'firing'." })
        .optional()
        .describe('Starts no run when false. It sees `fault.text`, `.state`, `.cause`, `.group` and `.consoleUrl`.'),
      input: z.unknown().optional().describe("The run's input. Default the fields of `fault` that the flow takes."),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'must be a map. Write {} for every fault.' : undefined) },
  )
  .describe('Starts the flow when `steptrail watch` finds that a cause has fired, and when it has resolved.');

export type FaultTrigger = z.infer<typeof faultTrigger>;

/** The trigger's `input`, or else the fields of `fault` that the flow declares. One that declares no input schema gets all. */
export function faultInputOf({ input }: FaultTrigger, { properties, additionalProperties }: JsonObject): unknown {
  if (input !== undefined) return input;
  const declared = Object.keys(isRecord(properties) ? properties : {});
  const takesAny = declared.length === 0 && additionalProperties !== false;
  const keys = FAULT_KEYS.filter((key) => takesAny || declared.includes(key));
  return Object.fromEntries(keys.map((key) => [key, `\${{ fault.${key} }}`]));
}

function referenceProblem([name = '', key]: readonly string[], { vars }: TriggeredFlow): string | undefined {
  if (name === 'fault') return unknownKey('field of fault', key, FAULT_KEYS);
  if (name === 'vars') return unknownVar(key, vars);
  if (name === 'secrets') return "a run's input is stored in history, so it may not name a secret.";
  if (TYPE_NAMES.includes(name)) return undefined;
  return `"${name}" is not in scope. on.fault sees \`fault\` and \`vars\`, as in fault.state == 'firing'.`;
}

export function faultProblems(trigger: FaultTrigger | undefined, flow: TriggeredFlow): Problem[] {
  if (!trigger) return [];
  const fields = [
    ...templateFields(trigger.if, ['if'], { isCondition: true }),
    ...templateFields(trigger.input, ['input']),
  ];
  return [
    ...fields.flatMap((field) => checkExpressions(field, (reference) => referenceProblem(reference, flow), ['fault'])),
    ...inputKeyProblems(faultInputOf(trigger, flow.inputSchema), flow),
  ].map((problem) => ({ ...problem, at: ['on', 'fault', ...problem.at] }));
}
