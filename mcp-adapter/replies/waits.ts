/** The approvals and signals that an execution waits for, and the decisions that were made. */
import { z } from 'zod';
import { fieldsToFill } from '../../core/approval.js';
import { truncate, jsonBytes } from '../../core/json.js';
import { questionIdOf } from '../../core/question-id.js';
import { iso } from '../../core/time.js';
import { decisionsAt } from '../trail/decisions.js';
import type { Execution } from '../trail/execution.js';
import { shownForm, shownValues } from '../trail/shown-form.js';
import type { DeepReadonly } from './deep-readonly.js';
import type { Permissions } from './next-actions.js';
import * as schemas from './schemas.js';

export const MAX_WAITS = 10;

export const wait = z.object({
  executionId: z.string(),
  ordinal: z.number().describe('The ordinal of the step that waits.'),
  path: z.string(),
  message: z.string(),
  isCut: z.boolean().describe('The message is truncated. workflow_status with waitsFrom gives all of it.'),
  questionId: schemas.maybeText.describe("An approval's question id, for workflow_approve."),
  signal: schemas.maybeText,
  approvers: z.array(z.string()).nullable(),
  mayDecide: z.boolean().describe('It is an approval, and the caller may decide it.'),
  deadline: schemas.maybeText,
  fields: z
    .record(z.string(), z.record(z.string(), z.unknown()))
    .nullable()
    .describe('A JSON Schema for each value that workflow_approve takes. One with no default is required.'),
});

export type ShownWait = DeepReadonly<z.output<typeof wait>>;

/** The caller's name, if they may decide approvals at all. */
export function approverOf({ name }: { readonly name: string }, { whyNotCallable }: Permissions): string | undefined {
  return whyNotCallable('workflow_approve') === undefined ? name : undefined;
}

function showWait(
  executionId: string,
  { step, wait: each }: Execution['waits'][number],
  messageBytes: number,
  approver: string | undefined,
): ShownWait {
  const place = { executionId, ordinal: step.ordinal, path: 'path' in each ? each.path : step.path };
  const deadline = iso(each.until);
  if (each.for === 'signal') {
    const noQuestion = { isCut: false, questionId: null, approvers: null, mayDecide: false, fields: null };
    return {
      ...place,
      deadline,
      message: `Waiting for the signal ${each.signal}.`,
      signal: each.signal,
      ...noQuestion,
    };
  }
  const whole = step.credentials?.hideIn(each.message) ?? each.message;
  const message = truncate(whole, messageBytes);
  return {
    ...place,
    deadline,
    message,
    isCut: message !== whole,
    questionId: questionIdOf(each),
    signal: null,
    approvers: each.approvers ?? null,
    mayDecide: approver !== undefined && (each.approvers?.includes(approver) ?? true),
    fields: each.fields ? fieldsToFill(shownForm(each, step.credentials)) : null,
  };
}

/** A person decides on this message, so it has more room than in a list. */
const STATUS_MESSAGE_BYTES = 16_000;

/** The first few waits of one execution. */
export function waitsOf(
  { id, waits }: Pick<Execution, 'id' | 'waits'>,
  approver?: string,
  messageBytes = STATUS_MESSAGE_BYTES,
): ShownWait[] {
  return waits.slice(0, MAX_WAITS).map((each) => showWait(id, each, messageBytes, approver));
}

const PAGE_BYTES = 1_000_000;

/** The waits from `offset` on with their whole messages: as many as fit in a reply, and at least one. */
export function wholeWaitsOf(executions: readonly Execution[], offset: number, approver?: string): ShownWait[] {
  const all = executions.flatMap(({ id, waits }) => waits.map((each) => ({ id, each })));
  const page: ShownWait[] = [];
  let bytes = 0;
  for (const { id, each } of all.slice(offset)) {
    const shown = showWait(id, each, Infinity, approver);
    bytes += jsonBytes(shown);
    if (page.length > 0 && bytes > PAGE_BYTES) break;
    page.push(shown);
  }
  return page;
}

export const decision = z.object({
  questionId: z.string(),
  approved: z.boolean(),
  by: z.string(),
  at: z.string(),
  comment: schemas.maybeText,
  values: z.record(z.string(), z.unknown()).nullable(),
});

const MAX_DECISIONS = 10;

export function showDecisions(execution: Execution, path: string): DeepReadonly<z.output<typeof decision>>[] {
  return decisionsAt(execution, path)
    .slice(-MAX_DECISIONS)
    .map(({ questionId, approved, by, at, comment, values }) => ({
      questionId,
      approved,
      by,
      at: iso(at),
      comment: comment ?? null,
      values: values ? shownValues(values, execution.credentials) : null,
    }));
}
