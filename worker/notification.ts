/** Resolves the project's `approvals.notify` for a TypeScript run, which carries no settings. */
import { Context } from '@temporalio/activity';
import { messageOf, ownValue } from '../core/json.js';
import { readNote } from '../core/label.js';
import { asRecord } from '../core/loose.js';
import { waitingApprovalOf, type NotificationRequest, type PreparedNotification } from '../core/notification.js';
import { runConsoleUrl, webUrl, type UiAddresses } from '../core/web-url.js';
import type { Project } from '../project/project.js';
import { renderCall, TemplateError } from '../workflows/language/expressions/template.js';

function prepare(
  project: Project,
  { uiUrl, consoleUrl }: UiAddresses,
  written: unknown,
  { hasOwn }: NotificationRequest,
): PreparedNotification | undefined {
  const note = readNote(written);
  if (note?.note !== 'wait' || note.wait.for !== 'approval') return undefined;
  const { workflowExecution, namespace } = Context.current().info;
  const id = workflowExecution?.workflowId ?? '';
  const url = runConsoleUrl(consoleUrl, id);
  if (hasOwn) return { url };
  try {
    const { approvals, vars } = project.settings();
    if (!approvals.notify) return undefined;
    const variables = {
      vars,
      approval: waitingApprovalOf(note.wait.path, note.wait, url),
      execution: { id, url: webUrl(uiUrl, namespace, id), consoleUrl: url },
    };
    const input = renderCall(approvals.notify.with ?? {}, (name) => ownValue<unknown>(variables, name));
    return { url, uses: approvals.notify.uses, input };
  } catch (error) {
    // The note must be written whatever the settings hold, or the approval would be lost.
    const subject = error instanceof TemplateError ? `\`${error.expression}\` failed: ` : '';
    return { url, error: subject + messageOf(error) };
  }
}

/** The note to store in the marker, with the notification added. */
export function withNotification(
  project: Project,
  addresses: UiAddresses,
  note: unknown,
  request: NotificationRequest | undefined,
): unknown {
  const notification = request && prepare(project, addresses, note, request);
  return notification ? { ...asRecord(note), notification } : note;
}
