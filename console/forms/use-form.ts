import type { RefObject } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { CallError } from 'steptrail/client';
import type { Draft, Field } from './fields.js';
import { readForm, type Problems } from './read-form.js';
import { problemsInRefusal } from './refusals.js';

const NO_PROBLEMS: Problems = new Map();

export interface Form {
  readonly field: Field;
  readonly draft: Draft;
  /** The problems to show. There are none until the user has tried to submit the form. */
  readonly problems: Problems;
  readonly element: RefObject<HTMLFormElement | null>;
  readonly onDraft: (draft: Draft) => void;
  /** The values to send. If there is a problem, it shows that and gives undefined. */
  readonly check: () => { readonly json: string | undefined } | undefined;
  /** For `.catch`: shows a refusal of the values at their fields, and throws any other error. */
  readonly showRefusal: (error: unknown) => undefined;
}

export function useForm(field: Field): Form {
  const element = useRef<HTMLFormElement>(null);
  const [draft, setDraft] = useState<Draft>();
  const [refused, setRefused] = useState(NO_PROBLEMS);
  const [failedTries, setFailedTries] = useState(0);
  const { json, problems } = readForm(field, draft);

  useEffect(() => {
    if (failedTries > 0) element.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [failedTries]);

  return {
    field,
    draft,
    element,
    problems: failedTries > 0 ? new Map([...refused, ...problems]) : NO_PROBLEMS,
    onDraft(next) {
      setDraft(next);
      setRefused(NO_PROBLEMS);
    },
    check() {
      // A date that is only half filled in has no value at all, and only the browser knows of it.
      if (element.current?.reportValidity() === false) return undefined;
      if (problems.size === 0) return { json };
      setFailedTries((count) => count + 1);
      return undefined;
    },
    showRefusal(error) {
      const isOfValues = error instanceof CallError && error.code === 'INVALID_INPUT';
      const found = isOfValues ? problemsInRefusal(error.message, field, draft) : NO_PROBLEMS;
      if (found.size === 0) throw error;
      setRefused(found);
      setFailedTries((count) => count + 1);
      return undefined;
    },
  };
}
