import type { VNode } from 'preact';
import { labelOf } from '../actions/labels.js';
import { ActionButton } from '../actions/next-actions.js';
import type { NextAction } from '../data/replies.js';
import { useEntries } from '../ui/stable-list.js';

/** The page has a link for these. */
const LINKED = ['workflow_diagnose', 'workflow_approve', 'await_jobs'];

const meaningOf = (action: NextAction): string => JSON.stringify([labelOf(action), action.arguments.executionId]);

/** Offers that a live page keeps current. One that is withdrawn stays, disabled, and another gets a place of its own. */
export function StableActions({ actions }: { readonly actions: readonly NextAction[] }): VNode {
  const offered = actions.filter(({ tool }) => !LINKED.includes(tool));
  return (
    <div class="stable-actions">
      {useEntries(offered, meaningOf).entries.map(({ key, item, isGone }) => (
        <fieldset key={key} disabled={isGone}>
          <ActionButton action={item} />
        </fieldset>
      ))}
    </div>
  );
}
