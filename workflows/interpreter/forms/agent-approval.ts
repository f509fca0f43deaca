/** A person's approval of one call of an agent's tool. */
import { condition, isCancellation } from '@temporalio/workflow';
import type { Decision, Question, Values } from '../../../core/approval.js';
import { canonicalJson, truncate, type JsonObject } from '../../../core/json.js';
import { questionIdOf } from '../../../core/question-id.js';
import { argumentsOf, fieldsOfCall, proposeCall, type ProposedCall } from '../../../core/tool-approval.js';
import type { ToolApproval } from '../../language/definition/approval.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { throwIfCancelled } from '../../recorder/deadline.js';
import { assertFormFits, outputOf, type OpenApproval } from '../../recorder/decisions.js';
import { StepFailure } from '../../recorder/failure.js';
import { notifyUntilDecided } from '../../recorder/notification.js';
import type { StepTrail } from '../../recorder/step-trail.js';
import { remove } from '../../run-state.js';
import { Evaluator, timeoutAt, type ActiveNode } from '../environment.js';
import { notificationOf } from '../notify.js';
import { approversOf } from './approval.js';

/** The message may truncate the arguments, since the fields hold them in full. */
const ARGUMENT_BYTES_IN_MESSAGE = 500;

export interface CallToApprove {
  /** As in `clerk/drop_table[0]`. */
  readonly path: string;
  readonly toolName: string;
  readonly approval: ToolApproval;
  readonly proposed: ProposedCall;
}

export interface Verdict {
  /** The arguments to call the tool with. Absent after a rejection. */
  readonly arguments?: Values;
  /** What the model must be told of the decision, if anything. */
  readonly note?: string;
}

/** The call to show to the approver, or else the reason why it is invalid and need not be shown. */
export async function checkedCall(inputSchema: JsonObject, given: Values): Promise<ProposedCall | string> {
  const { withoutUncheckablePatterns } = await import(/* webpackMode: "eager" */ '../../language/json-schema.js');
  // The defaults come from the whole schema, since one of them may hold a key named `pattern`.
  const call = { ...proposeCall(inputSchema, given), schema: withoutUncheckablePatterns(inputSchema) };
  return (await whySchemaRejects(call.schema, call.arguments, 'arguments')) ?? call;
}

function questionAbout({ node, env }: ActiveNode, { toolName, approval, proposed }: CallToApprove): Question {
  const fields = fieldsOfCall(proposed);
  const shown = fields ? ` with ${truncate(JSON.stringify(proposed.arguments), ARGUMENT_BYTES_IN_MESSAGE)}` : '';
  const evaluator = new Evaluator(node, env, { args: proposed.arguments, tool: toolName });
  return {
    message: approval.message === undefined ? `Call ${toolName}${shown}?` : evaluator.text(approval.message),
    // `approvers` does not see `args`, or a correction could make a call that other approvers should have decided.
    approvers: approversOf(new Evaluator(node, env).exact(approval.approvers, 'The list of approvers')),
    fields,
  };
}

function verdictOf({ approved, by, comment, values }: Decision, proposed: ProposedCall): Verdict {
  const said = comment ? ` Their comment: ${comment}` : '';
  if (!approved) return { note: `${by} rejected this call, so it was not made.${said}` };
  const decided = argumentsOf(proposed, values);
  if (canonicalJson(decided) !== canonicalJson(proposed.arguments)) {
    const note = `${by} corrected the arguments, and the call was made with ${JSON.stringify(decided)}, not with yours.`;
    return { arguments: decided, note: note + said };
  }
  return { arguments: decided, note: comment ? `${by} approved this call.${said}` : undefined };
}

/** Waits for the decision. It applies to this one call, and is not reused for another call, attempt or retry. */
export async function askAboutCall(active: ActiveNode, trail: StepTrail, call: CallToApprove): Promise<Verdict> {
  const { path, toolName, approval, proposed } = call;
  const question = questionAbout(active, call);
  assertFormFits(question);
  const { approvers, fields } = question;
  const until = timeoutAt(active);
  const { approvals } = active.env.run.state;
  const entry: OpenApproval = { approvers, fields, questionId: questionIdOf(question), until, call: proposed };
  approvals[path] = entry;
  const isDecided = (): boolean => entry.decision !== undefined;
  try {
    const role = { kind: 'verification', name: `approval of ${toolName}` } as const;
    const label = await trail.wait(role, { for: 'approval', path, ...question, until }, question);
    try {
      const notification = notificationOf({ ...active, path }, question, approval.notify);
      if (notification) await notifyUntilDecided(trail, notification, isDecided);
      await condition(isDecided);
    } catch (error) {
      // A decision that was accepted is in the trail, even if the run is cancelled at the same moment.
      if (!isCancellation(error) || !isDecided()) throw error;
    }
    await trail.instant(label, undefined, () => outputOf(entry.decision)).catch(ignoreRejection);
  } finally {
    remove(approvals, path);
  }
  await throwIfCancelled();
  return entry.decision ? verdictOf(entry.decision, proposed) : {};
}

function ignoreRejection(error: unknown): void {
  if (!(error instanceof StepFailure) || error.type !== 'REJECTED') throw error;
}

/** The statuses by which a server says that it did not process a request. */
const NOT_PROCESSED: readonly unknown[] = [429, 503];

/** A person approved one call. So it gets another attempt only if the last is known to have had no effect. */
export function withoutUnsafeRetry(error: unknown): never {
  if (!(error instanceof StepFailure)) throw error;
  // After a redirect, the status belongs to a later request, and not to the one that did the work.
  if (!NOT_PROCESSED.includes(error.info.status) || error.info.mayHaveActed) error.info.isFinal = true;
  throw error;
}
