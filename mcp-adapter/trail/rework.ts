/** What a retry or a repair would do to the work of an execution. Offers, dry runs, previews and replies all show this. */
import type { Step } from './step.js';

export const HAZARD_CODES = [
  'repeats_finished_work',
  'outcome_unknown',
  'cleanup_failed',
  'drops_messages',
  'parent_went_on',
  'superseded',
] as const;
export type HazardCode = (typeof HAZARD_CODES)[number];

/** A harm that a call may do. The call is refused unless its `accept` lists the code. */
export interface Hazard {
  readonly code: HazardCode;
  /** Whole sentences, which name the steps. */
  readonly message: string;
}

/** A step of the execution that is planned for, or of a child at any depth. */
export interface PlannedStep extends Pick<Step, 'ordinal' | 'stepName' | 'path'> {
  readonly executionId: string;
}

export interface Rework {
  /** Every finished step that runs again. */
  readonly repeated: readonly PlannedStep[];
  /** The steps that failed or were cut off, which are tried again. */
  readonly retried: readonly PlannedStep[];
  /** What the new run forgets: signals, updates, and the cleanup after a failure. */
  readonly dropped: readonly PlannedStep[];
  /** How many finished steps are kept, and do not run again. */
  readonly keptCount: number;
  readonly hazards: readonly Hazard[];
}

export function plannedSteps(executionId: string, steps: readonly Step[]): PlannedStep[] {
  return steps.map(({ ordinal, stepName, path }) => ({ executionId, ordinal, stepName, path }));
}

/** The hazard if there are such steps, and otherwise none. */
export function hazardOf<T>(code: HazardCode, steps: readonly T[], message: (steps: readonly T[]) => string): Hazard[] {
  return steps.length > 0 ? [{ code, message: message(steps) }] : [];
}
