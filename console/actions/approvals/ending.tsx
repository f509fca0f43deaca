/** What became of a question that no longer waits. */
import type { VNode } from 'preact';
import type { Client, ToolReply } from 'steptrail/client';
import { canonicalJson } from '../../../core/json.js';
import { asText } from '../../../core/loose.js';
import { truncateLine } from '../../../core/text.js';
import type { Wait } from '../../data/replies.js';
import { numberText } from '../../forms/numbers.js';
import { Note, type NoteTone } from '../../ui/note.js';
import { Facts } from '../../ui/page.js';
import { escapeReordering, sentenceCase } from '../../ui/words.js';
import { approvalKey, readAllWaits } from './waits.js';

export type Decision = Omit<ToolReply<'workflow_approve'>, 'summary' | 'values'> & {
  readonly values?: Readonly<Record<string, unknown>> | null;
};

/** A decision, or the reason why there will be none. */
export type Ending = Decision | { readonly why: string };

/** A decision of the reader's that the server did not confirm. */
export interface Unconfirmed {
  readonly approved: boolean;
  /** True if the response was lost, and false if the decision was refused. */
  readonly isLost: boolean;
}

/** Null while the question still waits. */
export async function readEnding(call: Client['call'], wait: Wait): Promise<Ending | null> {
  const { executionId, path, questionId } = wait;
  // The waits come first. A decision that is made between the two reads is then found by the second.
  const waits = await readAllWaits(call, executionId);
  const { decisions, status, end_time: endTime } = await call('workflow_status', { executionId, decidedAt: path });
  const decision = decisions?.find((each) => each.questionId === questionId);
  if (decision) return decision;
  if (waits.some((each) => approvalKey(each) === approvalKey(wait))) return null;
  if (waits.some((each) => each.executionId === executionId && each.path === path))
    return { why: 'The step has asked again, in a new card.' };
  if (endTime !== null) return { why: `Nobody decided it, and the run has ended as “${sentenceCase(status)}”.` };
  return { why: 'Nobody decided it. It timed out, or the run took another path.' };
}

function valueText(value: unknown): string {
  if (value === null) return 'none';
  return typeof value === 'number' ? numberText(value) : escapeReordering(asText(value) ?? JSON.stringify(value));
}

const titleOf = ({ fields }: Wait, name: string): string => asText(fields?.[name]?.title) ?? name;

/** A question may quote the proposed values, so an approval must show which of them were changed. */
function correctionsText({ values }: Decision, wait: Wait): string {
  const corrections = Object.entries(values ?? {}).flatMap(([name, value]) => {
    const proposed = wait.fields?.[name]?.default;
    const wasEdited = proposed !== undefined && canonicalJson(proposed) !== canonicalJson(value);
    return wasEdited ? `${titleOf(wait, name)} to ${truncateLine(valueText(value), 60)}` : [];
  });
  return corrections.length > 0 ? `, who changed ${corrections.join(', ')}` : '';
}

/** Names the question and the run, so that the user notices a decision made on the wrong card. */
export function verdictText(decision: Decision, wait: Wait): string {
  const verdict = `${decision.approved ? 'Approved' : 'Rejected'} by ${decision.by}${correctionsText(decision, wait)}`;
  return `${verdict}. That was “${escapeReordering(truncateLine(wait.message, 100))}” in ${wait.executionId}.`;
}

function toneOf(ending: Ending, tried: Unconfirmed | undefined): NoteTone {
  if ('why' in ending) return tried ? 'warn' : 'plain';
  if (tried && !(tried.isLost && tried.approved === ending.approved)) return 'warn';
  return ending.approved ? 'good' : 'bad';
}

interface Props {
  readonly wait: Wait;
  readonly ending: Ending;
  readonly tried?: Unconfirmed;
}

export function EndingView({ wait, ending, tried }: Props): VNode {
  const yours = tried?.approved ? 'approval' : 'rejection';
  const decision = 'why' in ending ? undefined : ending;
  const values = Object.entries(decision?.values ?? {}).map(
    ([name, value]) => [titleOf(wait, name), valueText(value)] as const,
  );
  return (
    <div class="ending stack" tabIndex={0}>
      <Note tone={toneOf(ending, tried)}>
        {tried && (
          <strong>
            {tried.isLost
              ? `No answer came to your ${yours}. This is what was recorded:`
              : `Your ${yours} came too late, and does not count.`}{' '}
          </strong>
        )}
        {'why' in ending ? `This question no longer waits. ${ending.why}` : verdictText(ending, wait)}
      </Note>
      {values.length > 0 && <Facts facts={Object.fromEntries(values)} />}
      {decision?.comment && <Facts facts={{ Comment: decision.comment }} />}
    </div>
  );
}
