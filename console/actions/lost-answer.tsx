/** A call whose answer was lost may have taken effect. This says so, and reads the run to find out. */
import type { VNode } from 'preact';
import { CallError, type Client } from 'steptrail/client';
import { messageOf } from '../../core/json.js';
import { asText } from '../../core/loose.js';
import { useFeed } from '../data/use-feed.js';
import { isAnswerLost } from '../data/use-submit.js';
import { Note } from '../ui/note.js';
import { inPageWords, sentenceCase } from '../ui/words.js';
import type { Action } from './labels.js';

const POLL_MS = 2000;

export interface Finding {
  readonly hasHappened: boolean;
  readonly text: string;
}

/** The call names its run, so a second call is refused if the first arrives after all. */
const NO_SIGN: Finding = { hasHappened: false, text: 'So far there is no sign that it did. It is safe to try again.' };

/** For an action with no run to read, whose page refreshes itself. */
export const SHOWN_BY_THE_PAGE: Finding = { hasHappened: false, text: 'The page shows its current state.' };

async function isCancelRequested(call: Client['call'], executionId: string): Promise<boolean> {
  try {
    return (await call('workflow_execution_stop', { executionId, dryRun: true })).plan?.isCancelRequested ?? false;
  } catch (error) {
    if (error instanceof CallError && error.code === 'NOT_RUNNING') return true;
    throw error;
  }
}

async function findOut(call: Client['call'], { tool, arguments: args }: Action): Promise<Finding> {
  const executionId = asText(args.executionId);
  if (executionId === undefined) return SHOWN_BY_THE_PAGE;
  const { status, run_id: runId, end_time: endTime } = await call('workflow_status', { executionId });
  const now = `Its status is now “${sentenceCase(status)}”.`;
  if (tool === 'workflow_execution_stop') {
    if (endTime !== null) return { hasHappened: true, text: `the run has ended. ${now}` };
    const isAsked = args.mode !== 'terminate' && (await isCancelRequested(call, executionId));
    return isAsked ? { hasHappened: true, text: 'the run has been asked to stop.' } : NO_SIGN;
  }
  const makesNewRun = tool === 'workflow_execution_retry' || args.action === 'reset' || args.action === 'restart';
  if (makesNewRun && args.runId !== undefined)
    return runId === args.runId ? NO_SIGN : { hasHappened: true, text: `a new run has begun. ${now}` };
  const { diagnosis } = await call('workflow_diagnose', { executionId });
  const again = tool === 'workflow_interact' ? ' It is safe to send it again from here: it arrives only once.' : '';
  return { hasHappened: false, text: `The run’s current state: ${diagnosis.summary}${again}` };
}

/** While `error` is a lost response, polls until it is clear that the action has happened. */
export function useFinding(action: Action, error: unknown, onHappened?: () => void): Finding | undefined {
  const isLost = isAnswerLost(error);
  return useFeed<Finding>(String(isLost), async ({ call, publish, rest }) => {
    while (isLost) {
      const finding = await findOut(call, action);
      publish(finding);
      if (finding.hasHappened) {
        onHappened?.();
        return;
      }
      await rest(POLL_MS);
    }
  }).data;
}

export function LostAnswer({ error, finding }: { readonly error: unknown; readonly finding?: Finding }): VNode | null {
  if (!isAnswerLost(error)) return null;
  if (finding?.hasHappened) return <Note tone="plain">No answer came, but {finding.text}</Note>;
  return (
    <Note tone="warn">
      {inPageWords(messageOf(error))} This may still have happened. {finding?.text ?? 'Finding out…'}
    </Note>
  );
}
