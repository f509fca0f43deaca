/** The `notify` of TypeScript's `approval()`. */
import { asData, type CallInput } from '../core/action-call.js';
import type { Question } from '../core/approval.js';
import { isRecord, messageOf } from '../core/json.js';
import { waitingApprovalOf, type PreparedNotification, type WaitingApproval } from '../core/notification.js';
import { seedOfRun } from './code-run.js';
import { asJson } from './code-values.js';
import { StepFailure } from './recorder/failure.js';
import type { Notification } from './recorder/notification.js';

export interface NotifyOptions {
  /** A built-in action, or one in `actions/`. */
  readonly uses: string;
  readonly with?: (approval: WaitingApproval) => unknown;
}

export function isNotifyOptions(value: unknown): value is NotifyOptions {
  if (!isRecord(value)) return false;
  const { uses, with: makeInput, ...others } = value;
  const hasInput = makeInput === undefined || typeof makeInput === 'function';
  return typeof uses === 'string' && uses !== '' && hasInput && Object.keys(others).length === 0;
}

function ownInput(notify: NotifyOptions, approval: WaitingApproval): CallInput {
  let made: unknown;
  try {
    made = notify.with?.(approval);
  } catch (error) {
    // User code that throws would fail the workflow task for ever.
    throw new StepFailure('EXPRESSION', `with threw: ${messageOf(error)}`);
  }
  return asData(JSON.parse(JSON.stringify(asJson(made ?? {}, 'with'))));
}

function defaultInput({ input, error = 'The worker gave no input for it.' }: PreparedNotification): CallInput {
  if (!input) throw new StepFailure('EXPRESSION', error);
  return input;
}

/** Uses the worker's answer as recorded in history, so `notify` can be added while runs wait. */
export function codeNotificationOf(
  path: string,
  question: Question,
  own: NotifyOptions | undefined,
  prepared: PreparedNotification,
): Notification {
  const approval = waitingApprovalOf(path, question, prepared.url);
  const key = `${seedOfRun()}/${path}#notify`;
  return own && prepared.uses === undefined && prepared.error === undefined
    ? { approval, key, uses: own.uses, input: () => ownInput(own, approval) }
    : { approval, key, uses: prepared.uses ?? 'approvals.notify', input: () => defaultInput(prepared) };
}
