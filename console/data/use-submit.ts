import { useRef, useState } from 'preact/hooks';
import { CallError } from 'steptrail/client';

/** Whether a call that failed may still have taken effect. Any other failure is a refusal, which changes nothing. */
export function isAnswerLost(error: unknown): boolean {
  return error instanceof CallError && (error.code === 'UNAVAILABLE' || error.code === 'INTERNAL');
}

export interface Submission {
  readonly isBusy: boolean;
  readonly error: unknown;
  /** Runs the work, unless some is under way, so that a double click acts once. */
  readonly submit: (work: () => Promise<void>) => void;
}

export function useSubmit(): Submission {
  const [state, setState] = useState<Omit<Submission, 'submit'>>({ isBusy: false, error: undefined });
  const isUnderWay = useRef(false);

  function finish(error?: unknown): void {
    isUnderWay.current = false;
    setState({ isBusy: false, error });
  }

  function submit(work: () => Promise<void>): void {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setState({ isBusy: true, error: undefined });
    work().then(finish, finish);
  }

  return { ...state, submit };
}
