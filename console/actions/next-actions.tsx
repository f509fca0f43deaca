import type { VNode } from 'preact';
import type { NextAction } from '../data/replies.js';
import { useSubmit } from '../data/use-submit.js';
import { useHost } from '../host.js';
import { useActions } from './actions.js';
import { labelOf, type Action } from './labels.js';
import { LostAnswer, useFinding } from './lost-answer.js';
import { Reason } from './reason.js';
import { Refusal } from './refusal.js';
import { confirmationOf, take } from './take.js';

/** Actions that need no button: the page is live, shows the step, links to the run and has each approval's form. */
const DONE_BY_THE_PAGE = [
  'workflow_run_wait',
  'await_jobs',
  'workflow_execution_get_step',
  'workflow_diagnose',
  'workflow_approve',
];

/** These have a dialog whatever their risk: a batch for its preview, and a queue to show it. */
const ALWAYS_ASKED = ['workflow_batch', 'workflow_task_queues'];

interface ButtonProps {
  readonly action: Action;
  readonly class?: string;
}

/** Takes an action that risks nothing at once, and asks before any other. */
export function ActionButton({ action, class: className }: ButtonProps): VNode {
  const { call } = useHost();
  const { ask, announce } = useActions();
  const { isBusy, error, submit } = useSubmit();
  const finding = useFinding(action, error);
  const asksFirst = action.risk !== 'none' || ALWAYS_ASKED.includes(action.tool);

  async function takeNow(): Promise<void> {
    announce(confirmationOf(action, await take(call, action)));
  }

  return (
    <>
      <button
        class={className}
        disabled={isBusy}
        onClick={() => {
          if (asksFirst) ask(action);
          else submit(takeNow);
        }}
      >
        {labelOf(action)}
      </button>
      <Refusal error={error} />
      <LostAnswer error={error} finding={finding} />
    </>
  );
}

/** An offer for another run or step gets a new button. A group's id and count change with each scan, and its batch is previewed. */
function keyOf({ tool, arguments: args }: NextAction): string {
  return JSON.stringify([tool, { ...args, groupId: undefined, atMost: undefined }]);
}

/** A reply's offers, best first. The server has left out those that the caller may not take. */
export function NextActions({ actions }: { readonly actions: readonly NextAction[] }): VNode | null {
  const offered = actions.filter(({ tool }) => !DONE_BY_THE_PAGE.includes(tool));
  if (offered.length === 0) return null;
  return (
    <ul class="next-actions">
      {offered.map((action, index) => (
        <li key={keyOf(action)}>
          <ActionButton action={action} class={index === 0 && action.risk !== 'loses_work' ? 'primary' : undefined} />
          <Reason action={action} />
        </li>
      ))}
    </ul>
  );
}
