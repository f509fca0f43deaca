/** The approvals and signals that an execution waits for. */
import { z } from 'zod';
import { fieldsToFill } from '../../core/approval.js';
import { clip } from '../../core/json.js';
import { questionIdOf } from '../../core/question-id.js';
import { iso } from '../../core/time.js';
import type { Execution } from '../trail/execution.js';
import { shownForm } from '../trail/shown-form.js';
import type { DeepReadonly } from './deep-readonly.js';
import * as schemas from './schemas.js';

export const MOST_WAITS = 10;

export const wait = z.object({
  path: z.string(),
  message: z.string(),
  questionId: schemas.maybeText.describe('Of an approval, for workflow_approve.'),
  signal: schemas.maybeText,
  approvers: z.array(z.string()).nullable(),
  deadline: schemas.maybeText,
  fields: z
    .record(z.string(), z.record(z.string(), z.unknown()))
    .nullable()
    .describe('A JSON Schema for each value that workflow_approve takes. One with no default is required.'),
});

export type ShownWait = DeepReadonly<z.output<typeof wait>>;

export function showWaits(waits: Execution['waits'], messageBytes: number): ShownWait[] {
  return waits.slice(0, MOST_WAITS).map(({ step, wait: each }) => ({
    path: 'path' in each ? each.path : step.path,
    deadline: iso(each.until),
    ...(each.for === 'approval'
      ? {
          message: clip(step.credentials?.hideIn(each.message) ?? each.message, messageBytes),
          questionId: questionIdOf(each),
          signal: null,
          approvers: each.approvers ?? null,
          fields: each.fields ? fieldsToFill(shownForm(each, step.credentials)) : null,
        }
      : {
          message: `Waiting for the signal ${each.signal}.`,
          questionId: null,
          signal: each.signal,
          approvers: null,
          fields: null,
        }),
  }));
}

/** A person decides on this message, so it has more room than in a list. */
const WHOLE_MESSAGE_BYTES = 16_000;

export function waitsOf({ waits }: Execution): ShownWait[] {
  return showWaits(waits, WHOLE_MESSAGE_BYTES);
}
