/** A step's lifecycle, for YAML and TypeScript alike: attempts of call, checks and writes, then recovery. */
import { isCancellation, patched } from '@temporalio/workflow';
import type { Label, StepError, StepIdentity } from '../../core/label.js';
import { PATCHES } from '../../core/patches.js';
import { BACKOFF, backoffTimer, recordCutShort, type Backoff } from './backoff.js';
import { throwIfCancelled, withDeadline, type Deadline } from './deadline.js';
import { StepFailure } from './failure.js';
import type { Journal } from './journal.js';
import { nextAttemptAt, retryInPlace, type RetryPolicy } from './retry.js';
import { StepTrail, type Attempt, type SubstepRole } from './step-trail.js';

/** A check or a write. It records one substep in the given role. */
export interface SubstepSpec {
  readonly name: string;
  run(trail: StepTrail, role: SubstepRole, output: unknown): Promise<unknown>;
}

/** A step's progress. Plain data, so that a step that waits can cross continue-as-new. */
export interface StepState {
  current?: Attempt;
  deadline?: Deadline;
  backoff?: Backoff;
  /** The wait that the call is in. */
  waiting?: { readonly label: Label; readonly until?: number };
}

/** What a step is to do. */
export interface StepSpec {
  readonly identity: StepIdentity;
  readonly retry: RetryPolicy;
  readonly writeRetry: RetryPolicy;
  /** Bounds all attempts together. */
  readonly timeoutMs?: () => number | undefined;
  /** Records the call as a substep in `role`, and returns its output. */
  readonly call: (trail: StepTrail, role: SubstepRole) => Promise<unknown>;
  /** Called with the call's output at once, before any check. */
  readonly onCalled?: (output: unknown) => void;
  /** Set when the call is many substeps, so that none of them holds the step's output. */
  readonly composite?: boolean;
  readonly verify: readonly SubstepSpec[];
  readonly write: readonly SubstepSpec[];
  /** Returns the step's output after its last failure, or undefined to leave the step failed. */
  readonly recover?: (trail: StepTrail, error: StepError) => Promise<{ readonly output: unknown } | undefined>;
  /** The step whose `recover` or `undo` this is. */
  readonly host?: StepTrail;
  /** Wraps the wait between attempts, where the interpreter may continue as new. */
  readonly pause?: (wait: () => Promise<void>) => Promise<void>;
}

export async function runChecks(
  trail: StepTrail,
  checks: readonly SubstepSpec[],
  output: unknown,
  role: Partial<SubstepRole> = {},
): Promise<void> {
  for (const check of checks) {
    const last = check === checks.at(-1) ? role.last : undefined;
    await check.run(trail, { kind: 'verification', name: check.name, ...role, last }, output);
  }
}

async function runAttempt(spec: StepSpec, trail: StepTrail, nestedTry: number | undefined): Promise<unknown> {
  const { verify, write } = spec;
  const { attempts } = spec.retry;
  const lastIf = (isLast: boolean): true | undefined => (isLast && !spec.composite) || undefined;
  const output = await spec.call(trail, {
    kind: 'tool',
    name: spec.identity.type,
    try: nestedTry,
    attempts,
    hasRetryIf: spec.retry.condition && true,
    main: true,
    fatal: true,
    last: lastIf(verify.length + write.length === 0),
  });
  spec.onCalled?.(output);
  await runChecks(trail, verify, output, { try: nestedTry, attempts, fatal: true, last: lastIf(write.length === 0) });
  for (const store of write) {
    const role: SubstepRole = { kind: 'write', name: store.name, last: lastIf(store === write.at(-1)) };
    await retryInPlace(trail, spec.writeRetry, role, (tried) => store.run(trail, tried, output));
  }
  if (spec.composite && !trail.isNested) await trail.end({ status: 'COMPLETED', output });
  return output;
}

/** Waits out `stepState.backoff`, if there is one. */
export async function backOff(
  trail: StepTrail,
  role: SubstepRole,
  { attempts }: RetryPolicy,
  stepState: StepState,
  pause?: StepSpec['pause'],
): Promise<void> {
  const { backoff } = stepState;
  if (!backoff) return;
  const label = await trail.wait(
    backoff.label ?? role,
    { for: 'backoff', until: backoff.until, attempts },
    { after: backoff.after },
  );
  backoff.label = label;
  const wait = (): Promise<void> => backoffTimer(trail, label, backoff);
  await (pause ? pause(wait) : wait());
  if (backoff.isCutShort) await recordCutShort(trail, label);
  stepState.backoff = undefined;
}

/** Runs a step to its output, or throws its StepFailure. `stepState.current` is then its last attempt. */
export async function runStep(journal: Journal, spec: StepSpec, stepState: StepState = {}): Promise<unknown> {
  const begin = (attempt: number): Attempt => (stepState.current = { identity: spec.identity, attempt, substeps: 0 });
  const trail = (): StepTrail => spec.host ?? new StepTrail(journal, stepState.current ?? begin(1));

  function nextAttemptOf(attempt: number, failure: StepFailure): number | undefined {
    try {
      return nextAttemptAt(spec.retry, attempt, failure);
    } catch (error) {
      // The step now ends with the error of its `retry.if`, so its end must be written again.
      if (!spec.host) trail().state.ended = false;
      throw error;
    }
  }

  async function runAttempts(): Promise<unknown> {
    for (;;) {
      const { attempt } = stepState.current ?? begin(1);
      try {
        // A nested step has no main step of its own to carry the attempt's number.
        const nestedTry = spec.host && attempt > 1 ? attempt : undefined;
        await backOff(trail(), { ...BACKOFF, try: nestedTry }, spec.retry, stepState, spec.pause);
        return await runAttempt(spec, trail(), nestedTry);
      } catch (error) {
        if (!(error instanceof StepFailure)) throw error;
        await trail().fail(error);
        const isOverdue = Date.now() >= (stepState.deadline?.at ?? Infinity);
        // A rejection that came in time must not reach `recover` as a timeout.
        if (error.type === 'REJECTED' && isOverdue && patched(PATCHES.decisionStands)) throw error;
        await throwIfCancelled();
        const until = nextAttemptOf(attempt, error);
        if (until === undefined) throw error;
        begin(attempt + 1);
        stepState.waiting = undefined;
        stepState.backoff = { until, after: error.message };
      }
    }
  }

  async function recover(failure: StepFailure): Promise<unknown> {
    if (!spec.recover) throw failure;
    const { state } = trail();
    const substepsBefore = state.substeps;
    try {
      const recovered = await spec.recover(trail().nested('recover'), failure.error);
      if (!recovered) throw failure;
      if (!spec.host) await trail().end({ status: 'COMPLETED', output: recovered.output });
      return recovered.output;
    } catch (error) {
      // To the reader, a recovery substep reopens a failed step, whose end must then be written again.
      const recoveryRan = error !== failure || state.substeps > substepsBefore;
      if (!spec.host && recoveryRan) state.ended = false;
      if (error instanceof StepFailure) await trail().fail(error);
      throw error;
    }
  }

  async function attemptThenRecover(): Promise<unknown> {
    try {
      const afterMs = stepState.deadline ? undefined : spec.timeoutMs?.();
      if (afterMs !== undefined) stepState.deadline = { afterMs, at: Date.now() + afterMs };
      return await withDeadline(stepState.deadline, spec.identity.path, runAttempts);
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      await trail().fail(error);
      return recover(error);
    }
  }

  try {
    return await attemptThenRecover();
  } catch (error) {
    if (isCancellation(error) && !spec.host && !trail().state.ended) await trail().end({ status: 'CANCELED' });
    throw error;
  }
}
