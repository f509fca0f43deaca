import { inWorkflowContext, patched, workflowInfo } from '@temporalio/workflow';
import { fromCode, type CallInput } from '../core/action-call.js';
import { inputSuffix } from '../core/digest.js';
import { messageOf, type JsonObject } from '../core/json.js';
import type { StepError } from '../core/label.js';
import { LOCAL_CALLS } from '../core/local-calls.js';
import { asRecord } from '../core/loose.js';
import { PATCHES } from '../core/patches.js';
import { activityIdOf, decidedSuffix, nextPath, noteStepBegins, runJournal, seedOfRun } from './code-run.js';
import { asJson, guardMasked } from './code-values.js';
import { watchWrite } from './compensation.js';
import { followsCurrentRules } from './current-rules.js';
import { lookUpRateLimit } from './rate-limit-lookup.js';
import { listenForRetryNow } from './recorder/backoff.js';
import { actionCheck, inlineCheck, schemaCheck } from './recorder/checks.js';
import { StepFailure } from './recorder/failure.js';
import { runStep, type SubstepSpec } from './recorder/lifecycle.js';
import { ACTION_ATTEMPTS, ACTION_TIMEOUT, durationMs, retryPolicy, type RetryOptions } from './recorder/retry.js';
import { currentSlot } from './slots/slot.js';
import { detachStep, sleepStep, type DetachOptions, type SleepOptions } from './step-forms.js';
import { optionsProblem } from './step-options.js';

/** The types of an action. `typeof` an action made by `defineAction` is one. */
export interface ActionTypes<Input = unknown, Output = unknown> {
  readonly types?: { readonly input: Input; readonly output: Output };
}

type InputOf<Action extends ActionTypes> = NonNullable<Action['types']>['input'];
type OutputOf<Action extends ActionTypes> = NonNullable<Action['types']>['output'];

/** A further action, whose input is made from `From`. */
interface FollowUp<From> {
  readonly uses: string;
  readonly with?: (from: From) => unknown;
}

type Check<Output> = { readonly message?: string } & (
  { readonly that: (output: Output) => boolean } | { readonly schema: JsonObject } | FollowUp<Output>
);

/** The keys of a YAML `uses` step, with functions where YAML has expressions. */
export interface StepOptions<Input, Output> {
  readonly name?: string;
  /** A built-in action, or one in `actions/`. */
  readonly uses: string;
  readonly with?: Input;
  /** For each attempt. Default `5m`. */
  readonly timeout?: string;
  /** How long its worker may be silent before the attempt fails. Default: the project's, which is `30s`. */
  readonly heartbeatTimeout?: string;
  /**
   * Runs its actions as local activities, which is several times faster and also weaker: a crash can repeat local
   * steps that had finished. Its `timeout` is then `1m` by default, and at most.
   */
  readonly local?: boolean;
  /** Says that the call changes nothing, so that a retry's plan sees no hazard in repeating it. */
  readonly readOnly?: boolean;
  /** Default: 3 attempts, 1 s apart and doubling up to 1 m. */
  readonly retry?: RetryOptions;
  /** An entry of `rateLimits` in steptrail.yaml. Every attempt at the call counts. */
  readonly rateLimit?: string;
  readonly verify?: readonly Check<Output>[];
  readonly write?: readonly FollowUp<Output>[];
  /** The fallback when attempts run out: another action's output, or a value. */
  readonly recover?: FollowUp<StepError> | { readonly set: (error: StepError) => Output };
}

// Outside a run, this module is loaded only to read a flow's description.
if (inWorkflowContext()) listenForRetryNow();

/** Code may change an object between two attempts, which would give the second another key. */
function snapshotOf(input: unknown): unknown {
  return followsCurrentRules() ? JSON.parse(JSON.stringify(asJson(input ?? {}, 'with'))) : (input ?? {});
}

/** User code that throws would fail the workflow task for ever, so it fails the step instead. */
function guarded<T>(what: string, compute: () => T): T {
  try {
    return compute();
  } catch (error) {
    throw new StepFailure('EXPRESSION', `${what} threw: ${messageOf(error)}`);
  }
}

function withGuardedCondition(retry: RetryOptions | undefined): RetryOptions | undefined {
  const condition = retry?.if;
  // Earlier releases ignored an `if`, whatever it held.
  if (typeof condition !== 'function' || !followsCurrentRules()) return { ...retry, if: undefined };
  return { ...retry, if: (error) => condition(guardMasked(error, 'error') as StepError) };
}

async function actionStep<Action extends ActionTypes>(
  id: string,
  options: StepOptions<InputOf<Action>, OutputOf<Action>>,
): Promise<OutputOf<Action>> {
  type Output = OutputOf<Action>;
  const problem = optionsProblem(options);
  if (problem !== undefined && patched(PATCHES.checkedOptions))
    throw new StepFailure('INVALID_DEFINITION', `step('${id}'): ${problem}`);
  noteStepBegins();
  const path = nextPath(id);

  const key = followsCurrentRules()
    ? `${seedOfRun()}/${path}`
    : `${workflowInfo().originalExecutionRunId}/${path}${decidedSuffix()}`;
  const retry = retryPolicy(withGuardedCondition(options.retry), ACTION_ATTEMPTS);
  // A terminated run continues its local calls for some seconds, by which time another run may have its slot.
  const isLocal = options.local === true && !currentSlot();
  const timeoutMs = durationMs(options.timeout ?? (isLocal ? LOCAL_CALLS.timeout : ACTION_TIMEOUT));

  const action = <From>(call: FollowUp<From>, callName: string, rateLimit?: string): SubstepSpec => {
    let made: { readonly from: unknown; readonly input: CallInput } | undefined;
    return {
      name: call.uses,
      run: (trail, role, from) => {
        // A `with` that reads the clock would give each attempt another input, and so another key.
        if (!made || made.from !== from || !followsCurrentRules()) {
          const value = guarded('with', () => call.with?.(guardMasked(from, 'output') as From));
          made = { from, input: fromCode(call.uses, snapshotOf(value)) };
        }
        const { input } = made;
        return trail.action(role, {
          action: call.uses,
          input,
          key: `${key}#${callName}${followsCurrentRules() ? inputSuffix(call.uses, input.value) : ''}`,
          timeoutMs,
          heartbeatTimeout: options.heartbeatTimeout,
          rateLimit,
          isLocal,
          activityId: activityIdOf,
        });
      },
    };
  };

  const check = (entry: Check<Output>, index: number): SubstepSpec => {
    if ('schema' in entry) return schemaCheck(entry.schema, () => entry.message);
    if ('uses' in entry) return actionCheck(action(entry, `verify${index}`), () => entry.message);
    return inlineCheck('check', undefined, (output) =>
      guarded('that', () => entry.that(guardMasked(output, 'output')))
        ? undefined
        : (entry.message ?? 'The output failed its check.'),
    );
  };

  const given = snapshotOf(options.with);
  const { recover } = options;
  const journal = runJournal();
  const lookup = lookUpRateLimit(journal, options.rateLimit);
  // A needless `await` would change the order of the commands of runs that have no rate limit.
  if (lookup) await lookup;
  const running = runStep(journal, {
    identity: { id, path, name: options.name ?? id, type: options.uses },
    retry,
    writeRetry: retry,
    call: (trail, role) =>
      action({ uses: options.uses, with: () => given }, 'call', options.rateLimit).run(
        trail,
        { ...role, isReadOnly: options.readOnly === true || undefined },
        undefined,
      ),
    verify: (options.verify ?? []).map(check),
    write: (options.write ?? []).map((entry, index) => action(entry, `write${index}`)),
    recover:
      recover &&
      (async (trail, error) => ({
        output: await ('set' in recover
          ? trail.instant({ kind: 'recovery', name: 'set' }, undefined, () =>
              asJson(
                guarded('set', () => recover.set(guardMasked(error, 'error') as StepError)),
                'set',
              ),
            )
          : action(recover, 'recover').run(trail, { kind: 'recovery', name: recover.uses }, error)),
      })),
  });
  // One more `then` would change the order of the commands of stored runs.
  if (!followsCurrentRules()) return running;
  if (!options.readOnly) watchWrite(running);
  return running.then((output) => guardMasked(output, `The output of ${path}`));
}

/**
 * Calls an action as a step of the run's tree, with the retries, checks and writes of a YAML step.
 * An id that is used again gets the paths `id[1]`, `id[2]` and so on, each with its own idempotency key.
 *
 * @throws ApplicationFailure when the step fails for good. Left uncaught, it fails the run.
 */
export function step<Action extends ActionTypes = ActionTypes>(
  id: string,
  options: StepOptions<InputOf<Action>, OutputOf<Action>>,
): Promise<OutputOf<Action>>;
/** Waits on a durable timer, as a step of the run's tree. */
export function step(id: string, options: SleepOptions): Promise<null>;
/**
 * Starts a flow without waiting for it. However often the step is tried or the run is reset, one input starts one
 * execution.
 */
export function step(id: string, options: DetachOptions): Promise<{ executionId: string }>;
// It is not `async`: one more `await` would change the order of the commands of stored runs.
export function step(
  id: string,
  options: StepOptions<unknown, unknown> | SleepOptions | DetachOptions,
): Promise<unknown> {
  const { uses, sleep, detach } = asRecord(options);
  if (uses === undefined && sleep !== undefined) return sleepStep(id, options as SleepOptions);
  if (uses === undefined && detach === true) return detachStep(id, options as DetachOptions);
  return actionStep(id, options as StepOptions<unknown, unknown>);
}
