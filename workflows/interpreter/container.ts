import { CancellationScope } from '@temporalio/workflow';
import { ownValue } from '../../core/json.js';
import { BACKOFF_TYPE, type StepError } from '../../core/label.js';
import { followsCurrentRules } from '../current-rules.js';
import { visibleInside, type ContainerForm } from '../language/definition/walk.js';
import { BACKOFF } from '../recorder/backoff.js';
import { throwIfCancelled, withDeadline } from '../recorder/deadline.js';
import { StepFailure } from '../recorder/failure.js';
import { backOff } from '../recorder/lifecycle.js';
import { nextAttemptAt, retryPolicy } from '../recorder/retry.js';
import { StepTrail, type SubstepRole } from '../recorder/step-trail.js';
import { newFrame, remove, type OpenNodeState } from '../run-state.js';
import { checkOutput } from './container-checks.js';
import { enter, timeoutAt, type ActiveNode } from './environment.js';
import { FatalFailure } from './fatal.js';
import { pause, type RunNode } from './forms/form.js';
import { containerOf } from './forms/index.js';
import { hostTrailOf, identityOf, ownTrailOf } from './own-step.js';
import { retryPolicyOf } from './step-retry.js';
import { timeoutOf } from './substeps.js';
import { markCallSucceeded, runUndos } from './undo.js';

/**
 * Undoes what the next attempt will do again. If an undo fails, its step may still be in effect, and is not repeated.
 */
async function undoForRetry(
  active: ActiveNode<ContainerForm>,
  undoing: NonNullable<OpenNodeState['undoing']>,
  runNode: RunNode,
): Promise<void> {
  const { env, path, open } = active;
  const within = new Set(containerOf(active).repeats?.(active) ?? [path]);
  const report = (): void => {
    undoing.hasFailed = true;
  };
  // A step's `recover` or `undo` holds no undos.
  if (env.mode.kind === 'main')
    await CancellationScope.nonCancellable(() => runUndos(env.run, runNode, report, within));
  open.undoing = open.isUndoDue = undefined;
  // Later steps would read the outputs of what has been undone, and a `recover` would act beside what has not.
  if (undoing.hasFailed) throw new FatalFailure(StepFailure.restore({ ...undoing.failure, isFinal: true }));
  containerOf(active).reset(active);
}

async function runAttempts(active: ActiveNode<ContainerForm>, runNode: RunNode): Promise<unknown> {
  const { env, open } = active;
  const { gate, journal } = env.run;
  const policy = env.mode.kind === 'restoring' ? retryPolicy(undefined, 1) : retryPolicyOf(active, 1);
  for (;;) {
    if (open.undoing) await undoForRetry(active, open.undoing, runNode);
    // A container has a main step of its own only for the backoff before a later attempt.
    if (open.current) {
      const host = hostTrailOf(active);
      const trail = host ?? new StepTrail(journal, open.current);
      const role: SubstepRole = { ...BACKOFF, try: host && open.current.attempt, last: true };
      await gate.hold(() => backOff(trail, role, policy, open, (wait) => pause(active, wait)));
    }
    try {
      const output = await containerOf(active).run(active, runNode);
      markCallSucceeded(active, output);
      await gate.hold(() => checkOutput(active, output));
      return output;
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      await throwIfCancelled();
      const attempt = open.current?.attempt ?? 1;
      const until = nextAttemptAt(
        policy,
        attempt,
        error,
        followsCurrentRules() ? !error.isFinal && !env.run.hasUnsafeChildIn(active.path) : undefined,
      );
      if (until === undefined) throw error;
      if (followsCurrentRules()) open.undoing = { failure: error.store() };
      else containerOf(active).reset(active);
      open.current = { identity: { ...identityOf(active), type: BACKOFF_TYPE }, attempt: attempt + 1, substeps: 0 };
      open.backoff = { until, after: error.message };
    }
  }
}

/** Gives a result to each id inside a node that will not run now, so that later expressions can read it. */
export function skipRest({ node, env: { frame } }: Pick<ActiveNode, 'node' | 'env'>): void {
  for (const { id } of visibleInside(node)) {
    if (!ownValue(frame.results, id)) frame.results[id] = { status: 'SKIPPED' };
    remove(frame.open, id);
  }
}

/**
 * Runs a node that holds steps.
 *
 * @param cause For one that is being restored: the error that its `recover` saw.
 */
export async function runContainer(
  active: ActiveNode<ContainerForm>,
  runNode: RunNode,
  cause?: StepError,
): Promise<unknown> {
  const { node, env, path, open } = active;
  const isRestoring = env.mode.kind === 'restoring';
  if (!open.recovery) {
    try {
      const startsClock = !open.deadline && !isRestoring;
      const afterMs = startsClock ? timeoutOf(active) : undefined;
      if (afterMs !== undefined) open.deadline = { afterMs, at: Date.now() + afterMs };
      const timed = {
        ...active,
        env: { ...env, timesOutAt: timeoutAt(active), mayRepeat: env.mayRepeat ?? (node.retry && true) },
      };
      return await withDeadline(open.deadline, path, () => runAttempts(timed, runNode));
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      if (!error.isRecorded && !isRestoring) await ownTrailOf(active).fail(error);
      skipRest(active);
      if (!node.recover) throw error;
      open.recovery = { failure: cause ? { error: cause } : error.store(), frame: newFrame() };
    }
  }
  const { failure, frame } = open.recovery;
  const recovered = await runNode(
    { ...node.recover, id: 'recover' },
    enter(env, path, frame, { error: failure.error }),
  );
  if (!recovered) throw StepFailure.restore(failure);
  return recovered.output;
}
