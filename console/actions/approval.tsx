import type { ComponentChildren, VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { parseJson } from '../../core/json.js';
import type { Wait } from '../data/replies.js';
import { useSubmit } from '../data/use-submit.js';
import { FieldInputs } from '../forms/field-inputs.js';
import { fieldsOf, objectJsonOf, type Draft } from '../forms/fields.js';
import { useHost } from '../host.js';
import { Facts } from '../ui/page.js';
import { Failure } from '../ui/states.js';
import { RelativeTime } from '../ui/time.js';
import { useActions } from './actions.js';

export const isApproval = ({ signal }: Wait): boolean => signal === null;

/** Another question at the same step gets a new form, so that nothing typed for the old one answers it. */
export function approvalKey(executionId: string, { path, questionId }: Wait): string {
  return JSON.stringify([executionId, path, questionId]);
}

interface Props {
  readonly executionId: string;
  readonly wait: Wait;
}

function DecisionForm({ executionId, wait }: Props): VNode {
  const { call } = useHost();
  const { announce } = useActions();
  const { isBusy, error, submit } = useSubmit();
  const form = useRef<HTMLFormElement>(null);
  const [draft, setDraft] = useState<Draft>({});
  const [comment, setComment] = useState('');
  const [verdict, setVerdict] = useState<string>();
  const fields = fieldsOf(wait.fields ?? {});

  function decide(approved: boolean): void {
    if (approved && !form.current?.reportValidity()) return;
    submit(async () => {
      const givesValues = approved && fields.length > 0;
      const values = givesValues ? (parseJson(objectJsonOf(fields, draft)) as Record<string, unknown>) : undefined;
      const question = { executionId, path: wait.path, questionId: wait.questionId ?? undefined };
      const decision = { ...question, approved, values, comment: comment.trim() || undefined };
      const { by } = await call('workflow_approve', decision);
      const text = `${approved ? 'Approved' : 'Rejected'} by ${by}.`;
      setVerdict(text);
      announce([text]);
    });
  }

  const button = (label: string, approved: boolean): VNode => (
    <button
      type="button"
      class={approved ? 'primary' : 'danger'}
      disabled={isBusy}
      onClick={() => {
        decide(approved);
      }}
    >
      {label}
    </button>
  );

  if (verdict !== undefined) return <p class="muted">{verdict}</p>;
  // Only the buttons decide. Enter in a field must not, and an MCP client's sandbox may forbid submitting a form.
  return (
    <form
      ref={form}
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
      }}
    >
      <FieldInputs fields={fields} draft={draft} onDraft={setDraft} />
      <label class="field">
        Comment (optional)
        <textarea
          rows={1}
          maxLength={4000}
          value={comment}
          onInput={({ currentTarget }) => {
            setComment(currentTarget.value);
          }}
        />
      </label>
      <Failure error={error} />
      <div class="buttons wide">
        {button('Approve', true)}
        {button('Reject', false)}
      </div>
    </form>
  );
}

interface CardProps extends Props {
  readonly mayDecide: boolean;
  /** Says which run asks. */
  readonly children?: ComponentChildren;
}

export function ApprovalCard({ executionId, wait, mayDecide, children }: CardProps): VNode {
  const isLive = useHost().kind !== 'file';
  return (
    <article class="approval card padded stack">
      {children}
      <p class="question">{wait.message}</p>
      <Facts
        facts={{
          Step: <code>{wait.path}</code>,
          Deadline: wait.deadline && <RelativeTime iso={wait.deadline} />,
          Approvers: wait.approvers?.join(', '),
        }}
      />
      {mayDecide && <DecisionForm executionId={executionId} wait={wait} />}
      {!mayDecide && isLive && <p class="muted">Deciding needs the scope “approve”.</p>}
    </article>
  );
}
