import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { messageOf, parseJson } from '../../../core/json.js';
import type { Wait } from '../../data/replies.js';
import { useFeed } from '../../data/use-feed.js';
import { isAnswerLost, useSubmit } from '../../data/use-submit.js';
import { formOf } from '../../forms/fields.js';
import { FormView } from '../../forms/form-view.js';
import { useForm } from '../../forms/use-form.js';
import { useHost } from '../../host.js';
import { Note } from '../../ui/note.js';
import { Facts } from '../../ui/page.js';
import { RelativeTime } from '../../ui/time.js';
import { escapeReordering, inPageWords } from '../../ui/words.js';
import { useActions } from '../actions.js';
import { Refusal } from '../refusal.js';
import { EndingView, readEnding, verdictText, type Ending, type Unconfirmed } from './ending.js';

const POLL_MS = 2000;

interface FormProps {
  readonly wait: Wait;
  /** Whether the question was still waiting when last read. Undefined while that is being checked. */
  readonly isWaiting: boolean | undefined;
  readonly onDecided: (ending: Ending) => void;
  readonly onUnconfirmed: (tried: Unconfirmed | undefined) => void;
}

function DecisionForm({ wait, isWaiting, onDecided, onUnconfirmed }: FormProps): VNode {
  const { call } = useHost();
  const { announce } = useActions();
  const { isBusy, error, submit } = useSubmit();
  const form = useForm(formOf(wait.fields ?? {}));
  const [comment, setComment] = useState('');

  async function send(approved: boolean, json: string | undefined): Promise<void> {
    const { executionId, path, questionId } = wait;
    const values = json !== undefined && wait.fields ? (parseJson(json) as Record<string, unknown>) : undefined;
    const given = { approved, values, comment: comment.trim() || undefined };
    const made = await call('workflow_approve', {
      executionId,
      path,
      questionId: questionId ?? undefined,
      ...given,
    }).catch(form.showRefusal);
    if (!made) return;
    onUnconfirmed(undefined);
    onDecided(made);
    announce([verdictText(made, wait)]);
  }

  function decide(approved: boolean): void {
    const values = approved ? form.check() : { json: undefined };
    if (!values) return;
    submit(() =>
      send(approved, values.json).catch((failure: unknown) => {
        onUnconfirmed({ approved, isLost: isAnswerLost(failure) });
        throw failure;
      }),
    );
  }

  const button = (label: string, approved: boolean): VNode => (
    <button
      type="button"
      class={approved ? 'primary' : 'danger'}
      disabled={isBusy || (approved && wait.isCut)}
      onClick={() => {
        decide(approved);
      }}
    >
      {label}
    </button>
  );

  return (
    <FormView form={form}>
      <label class="field">
        <span>
          Comment <small>(optional)</small>
        </span>
        <textarea
          rows={1}
          maxLength={4000}
          value={comment}
          onInput={({ currentTarget }) => {
            setComment(currentTarget.value);
          }}
        />
      </label>
      <div class="buttons wide">
        {button('Approve', true)}
        {button('Reject', false)}
      </div>
      <Refusal error={error} />
      {isAnswerLost(error) && (
        <Note tone="warn">
          {inPageWords(messageOf(error))} Your decision may still have been recorded.{' '}
          {isWaiting ? 'So far the question is still waiting. It is safe to decide again.' : 'Finding out…'}
        </Note>
      )}
    </FormView>
  );
}

/** Polls for the question's outcome while `isInDoubt`. Returns true while the question is still waiting. */
function usePollForEnding(wait: Wait, isInDoubt: boolean, onEnding: (ending: Ending) => void): boolean | undefined {
  return useFeed<boolean>(String(isInDoubt), async ({ call, publish, rest }) => {
    while (isInDoubt) {
      const ending = await readEnding(call, wait);
      publish(ending === null);
      if (ending) onEnding(ending);
      await rest(POLL_MS);
    }
  }).data;
}

interface Props {
  readonly wait: Wait;
  /** Whether the latest read of the page still had it. */
  readonly isListed: boolean;
  /** Says which run asks. */
  readonly children?: ComponentChildren;
}

/**
 * Once its question has ended, the card shows the outcome and keeps its size, so that no other card's buttons move
 * under the pointer.
 */
export function ApprovalCard({ wait, isListed, children }: Props): VNode {
  const { kind } = useHost();
  const [ending, setEnding] = useState<Ending>();
  const [tried, setTried] = useState<Unconfirmed>();
  const isWaiting = usePollForEnding(wait, !ending && (!isListed || tried !== undefined), (found) => {
    setEnding((known) => known ?? found);
  });

  // A reset asks the same question at the same step again.
  useEffect(() => {
    if (!isListed) return;
    setEnding(undefined);
    setTried(undefined);
  }, [isListed]);

  return (
    <article class={`approval card padded stack${wait.mayDecide ? ' mine' : ''}`}>
      {children}
      <p class="question">{escapeReordering(wait.message)}</p>
      {wait.isCut && (
        <Note tone="plain">
          {kind === 'file'
            ? 'The message is truncated.'
            : 'The message is truncated. It cannot be approved until all of it is shown.'}
        </Note>
      )}
      <Facts
        facts={{
          Step: <code>{wait.path}</code>,
          Deadline: wait.deadline && <RelativeTime iso={wait.deadline} />,
          Approvers: wait.approvers?.join(', '),
        }}
      />
      <div class={`answer${ending ? ' ended' : ''}`}>
        {wait.mayDecide && (
          <DecisionForm
            wait={wait}
            isWaiting={isWaiting}
            onDecided={setEnding}
            // An earlier decision whose answer was lost may be the very one that made this one too late.
            onUnconfirmed={(next) => {
              setTried((earlier) => (next && earlier?.isLost ? { ...next, isLost: true } : next));
            }}
          />
        )}
        {!wait.mayDecide && !ending && kind !== 'file' && (
          <p class="muted">
            {wait.approvers
              ? 'Only its approvers can decide this, with the scope “approve”.'
              : 'Deciding needs the scope “approve”.'}
          </p>
        )}
        {ending && <EndingView wait={wait} ending={ending} tried={tried} />}
      </div>
    </article>
  );
}
