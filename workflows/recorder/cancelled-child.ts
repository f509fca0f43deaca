import { asText } from '../../core/loose.js';
import { SUPERSEDED, SUPERSEDED_REASON, WHY_DISMISSED } from '../../core/slots.js';
import { followsCurrentRules } from '../current-rules.js';
import { StepFailure } from './failure.js';
import type { Journal } from './journal.js';

/** Temporal tells a parent only that its child was cancelled, so a worker looks up whether its concurrency limit did that. */
export async function failureOfCancelledChild(journal: Journal, childId: string): Promise<StepFailure> {
  const reason = followsCurrentRules()
    ? asText(await journal.ask(WHY_DISMISSED, childId, 'Ask why the child was cancelled'))
    : undefined;
  // A newer run has superseded the child, which a retry cannot change.
  if (reason?.startsWith(SUPERSEDED_REASON))
    return new StepFailure(SUPERSEDED, `The child workflow ${childId} was skipped. ${reason}`, { isFinal: true });
  return new StepFailure('FAILED', `The child workflow ${childId} was cancelled.${reason ? ` ${reason}` : ''}`);
}
