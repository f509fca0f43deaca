/** What the dialogs of all actions have in common. */
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../core/json.js';
import { isAnswerLost, useSubmit, type Submission } from '../data/use-submit.js';
import { inPageWords } from '../ui/words.js';
import { titleOf, type Action } from './labels.js';

export interface ActionDialogProps {
  readonly action: Action;
  /** Says what a change did, and has the page read again. */
  readonly onDone: (lines: readonly string[]) => void;
  readonly onClose: () => void;
}

/**
 * The browser's Back closes a dialog even while its call is in flight. The page then has to show the call's outcome.
 */
export function useDialogSubmit({
  action,
  onDone,
}: ActionDialogProps): Submission & { readonly isOpen: () => boolean } {
  const submission = useSubmit();
  const isOpen = useRef(true);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );

  function tellIfClosed(error: unknown): never {
    const outcome = isAnswerLost(error) ? 'No answer came, so this may have happened' : 'This was refused';
    if (!isOpen.current) onDone([`${outcome}: ${titleOf(action)}.`, inPageWords(messageOf(error))]);
    throw error;
  }

  return {
    ...submission,
    isOpen: () => isOpen.current,
    submit(work) {
      submission.submit(() => work().catch(tellIfClosed));
    },
  };
}

interface Choices {
  readonly usesLatestFile: boolean;
  /** The codes of the hazards that are ticked. */
  readonly accepted: readonly string[];
  readonly setAccepted: (accepted: string[]) => void;
  readonly chooseFile: (usesLatestFile: boolean) => void;
}

/** Another file makes another plan, so what was accepted of the last one no longer counts. */
export function useChoices(): Choices {
  const [usesLatestFile, setUsesLatestFile] = useState(false);
  const [accepted, setAccepted] = useState<string[]>([]);
  function chooseFile(isLatest: boolean): void {
    setUsesLatestFile(isLatest);
    setAccepted([]);
  }
  return { usesLatestFile, accepted, setAccepted, chooseFile };
}
