import type { StepFailure } from '../recorder/failure.js';

/** Fails the execution. It is no StepFailure, so that no `retry`, `recover` or `continueOnError` can take the run past it. */
export class FatalFailure extends Error {
  constructor(readonly failure: StepFailure) {
    super(failure.message);
  }
}
