/** Takes actions for the pages below it. Its dialogs outlive the button, which goes when the fault does. */
import { createContext, type ComponentChildren, type VNode } from 'preact';
import { useContext, useEffect, useMemo, useState } from 'preact/hooks';
import { ChangeCount } from '../data/use-feed.js';
import { Icon } from '../ui/icon.js';
import { useSingleClicks } from '../ui/single-clicks.js';
import type { ActionDialogProps } from './action-dialog.js';
import { BatchDialog } from './batch-dialog.js';
import { ConfirmDialog } from './confirm-dialog.js';
import type { Action } from './labels.js';
import { QueueDialog } from './queue-dialog.js';

const OUTCOME_SHOWN_MS = 6000;
const MISSED_CLICK = 'The page changed under the pointer, so that click did nothing. Look again, and then click.';

interface Actions {
  /** Opens the action's dialog. */
  readonly ask: (action: Action) => void;
  /** Says what a change did, and has the page read again. */
  readonly announce: (lines: readonly string[]) => void;
}

const ActionsContext = createContext<Actions>({ ask: () => undefined, announce: () => undefined });

export function useActions(): Actions {
  return useContext(ActionsContext);
}

function dialogOf({ tool }: Action): (props: ActionDialogProps) => VNode {
  if (tool === 'workflow_batch') return BatchDialog;
  return tool === 'workflow_task_queues' ? QueueDialog : ConfirmDialog;
}

export function ActionsProvider({ children }: { readonly children: ComponentChildren }): VNode {
  const [asked, setAsked] = useState<Action>();
  const [outcome, setOutcome] = useState<readonly string[]>([]);
  const [changeCount, setChangeCount] = useState(0);
  const actions = useMemo<Actions>(
    () => ({
      ask: setAsked,
      announce(lines) {
        setOutcome(lines);
        setChangeCount((count) => count + 1);
      },
    }),
    [],
  );

  useSingleClicks(() => {
    setOutcome([MISSED_CLICK]);
  });

  // A dialog belongs to the page that it was opened on.
  useEffect(() => {
    const leave = (): void => {
      setAsked(undefined);
    };
    addEventListener('popstate', leave);
    return () => {
      removeEventListener('popstate', leave);
    };
  }, []);

  // An outcome with more to say than its headline stays until it is dismissed.
  useEffect(() => {
    const timer = outcome.length === 1 ? setTimeout(setOutcome, OUTCOME_SHOWN_MS, []) : undefined;
    return () => {
      clearTimeout(timer);
    };
  }, [outcome]);

  // A call may end after its dialog has gone, and must not then close another.
  const close = (): void => {
    setAsked((open) => (open === asked ? undefined : open));
  };
  const dismiss = (): void => {
    setOutcome([]);
  };
  const ActionDialog = asked && dialogOf(asked);

  return (
    <ActionsContext.Provider value={actions}>
      <ChangeCount.Provider value={changeCount}>{children}</ChangeCount.Provider>
      {ActionDialog && <ActionDialog action={asked} onDone={actions.announce} onClose={close} />}
      <div role="status">
        {outcome.length > 0 && (
          <div class="toast card">
            <div>
              {outcome.map((line) => (
                <p key={line}>{line}</p>
              ))}
            </div>
            <button class="quiet" aria-label="Dismiss" onClick={dismiss}>
              <Icon name="close" />
            </button>
          </div>
        )}
      </div>
    </ActionsContext.Provider>
  );
}
