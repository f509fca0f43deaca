import type { Temporal } from '../../temporal/connect.js';
import type { Facts } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import { isStillUnanswered } from './keepers.js';

/** Asks the keeper for a waiting execution's position in the queue. */
export async function slotStandingOf(
  { executions, messages }: Pick<Temporal, 'executions' | 'messages'>,
  execution: Execution,
): Promise<Pick<Facts, 'slotStanding' | 'slotBlock'>> {
  const { id, run, awaitedSlot } = execution;
  if (awaitedSlot?.keeperId === undefined) return {};
  const claimant = { workflowId: id, firstRunId: run.start?.firstRunId ?? '' };
  const standing = await messages.askKeeper(awaitedSlot.keeperId, claimant);
  if (standing === 'unanswered' || (standing !== 'closed' && standing.place !== null))
    return { slotStanding: standing };
  return (await isStillUnanswered(executions, execution)) ? { slotBlock: { kind: 'lost' } } : {};
}
