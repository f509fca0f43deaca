/** How a run takes a person's decision, for YAML and TypeScript alike. */
import { ApplicationFailure, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import {
  requiredFields,
  withDefaultValues,
  type ApprovalForm,
  type ApprovalRequest,
  type Decision,
  type Values,
} from '../../core/approval.js';
import { canonicalJson, truncate, isList, isRecord, jsonBytes, ownValue } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { APPROVE_UPDATE } from '../../core/names.js';
import { suggest } from '../../core/suggest.js';
import type { ProposedCall } from '../../core/tool-approval.js';
import { StepFailure } from './failure.js';

/** An approval that is being waited for. A YAML run's state holds it, so only add optional fields. */
export interface OpenApproval extends ApprovalForm {
  readonly approvers?: readonly string[];
  /** The id of the question that a YAML step asks, since another attempt in the same run may ask a different one. */
  questionId?: string;
  /** When its own timeout, or that of a container around it, ends the wait. */
  until?: number;
  /** Only in runs that e939c64 resumed: the values of an earlier decision that a kept step may have used. */
  usedValues?: readonly { readonly field: string; readonly value: unknown }[];
  /** Set once the notification for that question has been sent, or all attempts to send it have failed. */
  notified?: { readonly questionId: string; readonly error?: string };
  /** On the approval of an agent's tool. An agent never continues as new, so no history holds this. */
  readonly call?: ProposedCall;
  decision?: Decision;
}

/**
 * Why values do not match the schemas of an approval's fields, if they do not. It is given one value for each field.
 */
type ValuesCheck<Open> = (open: Open, values: Values) => string | undefined;

export const isNameList = (value: unknown): value is readonly string[] =>
  isList(value) && value.length > 0 && value.every((name) => typeof name === 'string');

function whyTooLarge(what: string, value: unknown): string | undefined {
  const bytes = jsonBytes(value);
  if (bytes <= LIMITS.approvalBytes) return undefined;
  return `${what} take ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.approvalBytes)}. Use a file path or a URL instead`;
}

/** A default is never truncated for display, since a person might approve the truncated value. */
export function assertFormFits({ fields }: ApprovalForm): void {
  const reason = whyTooLarge('The fields and their defaults', fields);
  if (reason !== undefined) throw new StepFailure('TOO_LARGE', `${reason}.`);
}

function isRequest(request: unknown): request is ApprovalRequest {
  return (
    isRecord(request) &&
    typeof request.approved === 'boolean' &&
    typeof request.by === 'string' &&
    typeof request.path === 'string' &&
    typeof (request.questionId ?? '') === 'string' &&
    typeof (request.comment ?? '') === 'string' &&
    isRecord(request.values ?? {})
  );
}

function whyChangeIsTooLate({ usedValues }: OpenApproval, values: Values): string | undefined {
  const changed = usedValues?.find(({ field, value }) => canonicalJson(values[field]) !== canonicalJson(value));
  return (
    changed &&
    `A finished step may have used values.${changed.field} as ${truncate(canonicalJson(changed.value), 300)}, which a retry that an earlier release began cannot tell. Give that value again, or stop the run and retry it`
  );
}

function whyValuesAreInvalid<Open extends OpenApproval>(
  open: Open,
  given: Values,
  check: ValuesCheck<Open>,
): string | undefined {
  const names = Object.keys(open.fields ?? {});
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined) return `It has no field "${truncate(unknown, 100)}". ${suggest(unknown, names)}`;
  if (!open.fields) return undefined;
  const missing = requiredFields(open).flatMap((name) => {
    if (Object.hasOwn(given, name)) return [];
    const unfit = ownValue(open.unfitDefaults, name);
    return `values.${name} is missing${unfit === undefined ? '' : `, and its default does not fit: ${unfit}`}`;
  });
  if (missing.length > 0) return `${missing.join('; ')}.`;
  const values = withDefaultValues(open, given);
  const reason = whyTooLarge('The values', values) ?? whyChangeIsTooLate(open, values) ?? check(open, values);
  return reason && `${reason}.`;
}

/** The length of history when the last decision came. Temporal evaluates this module anew for each run. */
let lastDecisionAt: number | undefined;

/** Whether a decision came in this workflow task. Unlike a signal, an update is stored only as its task ends. */
export function hasUnstoredDecision(): boolean {
  return lastDecisionAt === workflowInfo().historyLength;
}

/**
 * Puts each decision into its entry of `approvals`. All checks are in the update's validator, so they apply to every
 * sender, and a refused decision leaves nothing in history.
 */
export function listenForDecisions<Open extends OpenApproval>(
  approvals: Readonly<Record<string, Open>>,
  check: ValuesCheck<Open>,
): void {
  const refusal = (message: string, type = 'INVALID_INPUT'): Error => ApplicationFailure.nonRetryable(message, type);

  function validator(request: ApprovalRequest): void {
    if (!isRequest(request)) throw refusal('An approval is {path, questionId, approved, by, comment, values}.');
    const { path, questionId, approved, by, values } = request;
    const open = ownValue(approvals, path);
    if (!open || open.decision) throw refusal(`"${path}" is not waiting for approval.`);
    if (questionId && open.questionId && questionId !== open.questionId)
      throw refusal(`"${path}" asks another question, whose id is ${open.questionId}.`);
    // The timeout's timer may fire in this same workflow task, as after an outage. It must not override an approval.
    if (Date.now() >= (open.until ?? Infinity)) throw refusal(`The time to decide "${path}" has run out.`);
    if (open.approvers && !open.approvers.includes(by))
      throw refusal(`${by} may not decide "${path}". Ask one of: ${open.approvers.join(', ')}.`, 'FORBIDDEN');
    const reason = approved ? whyValuesAreInvalid(open, values ?? {}, check) : undefined;
    if (reason !== undefined) throw refusal(`"${path}" is still waiting. ${reason}`);
  }

  function decide({ path, approved, by, comment, values }: ApprovalRequest): Decision {
    const open = ownValue(approvals, path);
    const filledIn = approved && open?.fields ? { values: withDefaultValues(open, values) } : {};
    const decision = { approved, by, comment: comment ?? null, ...filledIn };
    if (open) open.decision ??= decision;
    lastDecisionAt = workflowInfo().historyLength;
    return open?.decision ?? decision;
  }

  setHandler(defineUpdate<Decision, [ApprovalRequest]>(APPROVE_UPDATE), decide, { validator });
}

/** An approval is the step's output, and a rejection is its failure. */
export function outputOf(decision: Decision | undefined): Decision {
  if (decision?.approved) return decision;
  throw new StepFailure(
    'REJECTED',
    `Rejected by ${decision?.by ?? ''}${decision?.comment ? `: ${decision.comment}` : '.'}`,
    { body: decision },
  );
}
