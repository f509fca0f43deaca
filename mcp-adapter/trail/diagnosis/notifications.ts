/** What became of the calls that tell people that an approval waits. */
import { truncateLine } from '../../../core/text.js';
import type { Execution } from '../execution.js';
import { hasFailed, isNotification, isOpen, type Step, type Substep } from '../step.js';
import { quote } from '../words.js';
import type { Finding } from './diagnosis.js';

const MAX_NAMED = 3;

/** Describes the failure of an approval's notification, unless a later attempt has succeeded. */
function failureOf({ substeps }: Step, { wait, credentials }: Substep): string | undefined {
  if (wait?.for !== 'approval') return undefined;
  const calls = substeps.filter(({ label }) => label?.notifies === wait.path);
  if (calls.some((call) => !call.wait && call.status === 'COMPLETED')) return undefined;
  const failed = calls.findLast(hasFailed);
  // After continue-as-new, the calls may be in a run that was not read.
  const carried =
    wait.notifyError && `"${truncateLine(credentials?.hideIn(wait.notifyError) ?? wait.notifyError, 200)}"`;
  const reason = failed ? quote(failed.failure, 200) : carried;
  const outlook = calls.some(isOpen) ? 'and is being tried again' : 'so nobody may have been told';
  return reason && `The notification of "${truncateLine(wait.path, 80)}" failed, ${outlook}: ${reason}.`;
}

/** For the approvals that wait, or else for those in the step at fault that nobody answered in time. */
export function failedNotifications({ openWork, close }: Execution, { step }: Pick<Finding, 'step'> = {}): string[] {
  const unanswered = step?.substeps.flatMap((substep) => (substep.status === 'TIMED_OUT' ? { step, substep } : []));
  return (close ? (unanswered ?? []) : openWork)
    .flatMap((work) => (work.substep && failureOf(work.step, work.substep)) ?? [])
    .slice(0, MAX_NAMED);
}

/** Whether a notification has moved on since the last workflow task, which explains why another is open. */
export function hasNotificationNews({ waits, run }: Execution): boolean {
  const isNews = (call: Substep): boolean => isNotification(call) && (call.completedAt ?? 0) >= run.lastTaskAt;
  return waits.some(({ step }) => step.substeps.some(isNews));
}
