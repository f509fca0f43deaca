import type { Client, ToolName } from 'steptrail/client';
import { isList } from '../../core/json.js';
import { asRecord, asRecords, asText, type Loose } from '../../core/loose.js';
import type { NextAction } from '../data/replies.js';

/** Makes an offered call as it stands, with any further arguments. */
export async function take(call: Client['call'], action: NextAction, more: Loose = {}): Promise<Loose> {
  return asRecord(await call(action.tool as ToolName, { ...action.arguments, ...more }));
}

function stepsLine(title: string, steps: unknown, ownId: unknown): string | undefined {
  const names = asRecords(steps).map(
    ({ ordinal, stepName, executionId }) =>
      `${String(ordinal)} ${String(stepName)}${executionId === ownId ? '' : ` of ${String(executionId)}`}`,
  );
  return names.length === 0 ? undefined : `${title}: ${names.join(', ')}.`;
}

/** What the reply of a call that changes something says of its effect. */
export function effectsOf(reply: Loose): string[] {
  return [
    asText(reply.effect),
    asText(reply.message),
    stepsLine('Finished steps that run again', reply.repeated_steps, reply.execution_id),
    stepsLine('Steps that are forgotten, though their effects stay', reply.dropped_steps, reply.execution_id),
    ...(isList(reply.notices) ? reply.notices.map(asText) : []),
  ].filter((line) => line !== undefined);
}
