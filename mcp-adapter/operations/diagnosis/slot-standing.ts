import { serverNow } from '../../../project/server-clock.js';
import type { Temporal } from '../../temporal/connect.js';
import type { Facts } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';

/** Longer than a keeper's answer takes to reach a run, even if a worker dies meanwhile. */
const ANSWERED_WITHIN_MS = 30_000;

/** Asks the keeper of the slot that an execution waits for where it stands. */
export async function slotStandingOf(
  { executions, messages }: Pick<Temporal, 'executions' | 'messages'>,
  { id, run, awaitedSlot }: Execution,
): Promise<Facts['slotStanding']> {
  if (awaitedSlot?.keeperId === undefined) return undefined;
  const claimant = { workflowId: id, firstRunId: run.start?.firstRunId ?? '' };
  const standing = await messages.askKeeper(awaitedSlot.keeperId, claimant);
  if (standing === 'unanswered' || (standing !== 'closed' && standing.place !== null)) return standing;
  if (serverNow() - awaitedSlot.askedAt < ANSWERED_WITHIN_MS) return undefined;
  // It may have had its slot, and ended, since its history was read.
  const now = await executions.describe({ executionId: id });
  return now.runId === run.runId && now.historyLength === run.last.id ? 'lost' : undefined;
}
