import type { StepFailure } from '../recorder/failure.js';

/** Fails the execution. It is not a StepFailure, so no `retry`, `recover` or `continueOnError` can handle it. */
export class FatalFailure extends Error {
  constructor(readonly failure: StepFailure) {
    super(failure.message);
  }
}
