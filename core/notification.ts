/** The notification that an approval waits. The workflow sends it, and the worker supplies the project's default. */
import type { CallInput } from './action-call.js';
import type { Question } from './approval.js';
import { questionIdOf } from './question-id.js';

/** What a notification sees as `approval`. It holds nothing of one run, so a retry sends the same input with the same key. */
export interface WaitingApproval {
  readonly message: string;
  /** The execution's page in the console. Null when the console's address is not known. */
  readonly url: string | null;
  readonly path: string;
  readonly questionId: string;
  readonly approvers: readonly string[] | null;
}

export const APPROVAL_KEYS: readonly (keyof WaitingApproval)[] = ['message', 'url', 'path', 'questionId', 'approvers'];

export function waitingApprovalOf(path: string, question: Question, url: string | null): WaitingApproval {
  const { message, approvers = null } = question;
  return { message, url, path, questionId: questionIdOf(question), approvers };
}

/**
 * A TypeScript run carries no settings, so it asks the worker in the call that writes its wait's note. A separate call
 * would add a marker to every run that asks for approval, even with nobody to notify.
 */
export interface NotificationRequest {
  /** Whether the code gives a `notify`, which takes the place of the project's. */
  readonly hasOwn: boolean;
}

/** The worker's answer, stored in that note as `notification`. It is absent when nobody is to be notified. */
export interface PreparedNotification {
  readonly url: string | null;
  /** The project's default, with its expressions filled in. */
  readonly uses?: string;
  readonly input?: CallInput;
  /** Why the default could not be read or filled in. */
  readonly error?: string;
}
