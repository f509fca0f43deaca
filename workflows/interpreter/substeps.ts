/** A node's calls, checks and writes, in the recorder's terms. */
import { CancellationScope } from '@temporalio/workflow';
import type { CallInput } from '../../core/action-call.js';
import { inputSuffix } from '../../core/digest.js';
import { truncate } from '../../core/json.js';
import { LOCAL_CALLS } from '../../core/local-calls.js';
import { followsCurrentRules } from '../current-rules.js';
import { asksToBeLocal } from '../language/definition/local.js';
import type { Check } from '../language/definition/schema.js';
import type { ActionCall } from '../recorder/call-action.js';
import { actionCheck, inlineCheck, schemaCheck } from '../recorder/checks.js';
import type { SubstepSpec } from '../recorder/lifecycle.js';
import { ACTION_TIMEOUT, durationMs } from '../recorder/retry.js';
import type { OpenNodeState } from '../run-state.js';
import { decidedSuffix } from './earlier-keys.js';
import { Evaluator, timeoutAt, type ActiveNode, type Environment } from './environment.js';
import { dependsOnUnstored } from './unstored.js';

export function timeoutOf({ node, env }: ActiveNode): number | undefined {
  return node.timeout === undefined
    ? undefined
    : durationMs(new Evaluator(node, env).exact(node.timeout, 'The timeout'));
}

/**
 * A step that asks to be local is an ordinary activity when a timeout, a concurrency limit or a cleanup depends on
 * that.
 */
function isLocal({ node, env }: ActiveNode): boolean {
  const { definition, state } = env.run;
  // A timer starts only when its workflow task ends, which local calls put off.
  const isUnderTimeout = env.timesOutAt !== undefined;
  // A terminated run continues its local calls for some seconds, by which time another run may have its concurrency
  // slot.
  const holdsSlot = definition.concurrency !== undefined;
  const isCleanup = state.ending !== undefined;
  return asksToBeLocal(node, definition) && !isUnderTimeout && !holdsSlot && !isCleanup;
}

/** The time that one attempt of an action or a model turn may take. */
export function attemptTimeout(active: ActiveNode): number {
  const isPerAttempt = active.node.uses !== undefined || active.node.agent !== undefined;
  return (
    (isPerAttempt ? timeoutOf(active) : undefined) ?? durationMs(isLocal(active) ? LOCAL_CALLS.timeout : ACTION_TIMEOUT)
  );
}

/**
 * What the idempotency key of a call is derived from. `callName`, such as `call` or `write0`, tells it from the step's
 * other calls.
 *
 * @param written The call's `with`, and what only that sees.
 */
export function keyOf(
  active: ActiveNode,
  callName: string,
  { action, input }: Pick<ActionCall, 'action' | 'input'>,
  written: { readonly template: unknown; readonly own: Environment['locals'] },
): string {
  const { run } = active.env;
  const suffix = run.state.keysCoverInput
    ? inputSuffix(action, input.value)
    : decidedSuffix(active, written.template, written.own);
  return run.key(active.path, callName) + suffix;
}

/** A step's own input is evaluated once, since a branch beside it may finish between two attempts. */
const inputsOfSteps = new WeakMap<OpenNodeState, CallInput>();

/** Interrupting a call that has an `undo` would leave it unknown whether there is anything to undo. */
function runsToItsEnd({ undo, interruptible }: ActiveNode['node']): boolean {
  return undo !== undefined && interruptible !== true && followsCurrentRules();
}

export function actionSubstep(
  active: ActiveNode,
  call: { uses: string; with?: unknown; name?: string; rateLimit?: string },
  callName: string,
  variable = 'output',
): SubstepSpec {
  const { node, env, open } = active;
  const isMain = callName === 'call';
  return {
    name: call.name ?? call.uses,
    run: async (trail, role, value) => {
      while (trail.journal.isTaskBudgetSpent) await trail.journal.nextTask();
      const own = value === undefined ? {} : { [variable]: value };
      const input = (isMain && inputsOfSteps.get(open)) || new Evaluator(node, env, own).call(call.with ?? {});
      if (isMain) inputsOfSteps.set(open, input);
      const isShielded = isMain && runsToItsEnd(node) && !CancellationScope.current().consideredCancelled;
      const make = (): Promise<unknown> =>
        trail.action(role, {
          action: call.uses,
          input,
          key: keyOf(active, callName, { action: call.uses, input }, { template: call.with, own }),
          timeoutMs: attemptTimeout(active),
          heartbeatTimeout: node.heartbeatTimeout,
          cancelsAt: isShielded ? undefined : timeoutAt(active),
          runsToItsEnd: isShielded || undefined,
          rateLimit: call.rateLimit,
          isLocal: isLocal(active),
          isIndependent: isMain && isLocal(active) && !dependsOnUnstored(active),
        });
      // An ordinary activity is still asked to cancel, so that Temporal drops it if no worker has taken it.
      return isShielded && isLocal(active) ? CancellationScope.nonCancellable(make) : make();
    },
  };
}

function checkSubstep(active: ActiveNode, check: Check, index: number): SubstepSpec {
  const seeing = (output: unknown): Evaluator => new Evaluator(active.node, active.env, { output });
  const message = (output: unknown): string | undefined => check.message && seeing(output).text(check.message);
  const { that = true, schema, uses } = check;
  if (uses !== undefined) return actionCheck(actionSubstep(active, { ...check, uses }, `verify${index}`), message);
  if (schema) return schemaCheck(schema, message);
  return inlineCheck(truncate(String(that), 80), { that }, (output) =>
    seeing(output).holds(that) ? undefined : (message(output) ?? `The check \`${String(that)}\` failed.`),
  );
}

export function checksOf(active: ActiveNode): SubstepSpec[] {
  return (active.node.verify ?? []).map((check, index) => ({
    ...checkSubstep(active, check, index),
    ...(check.name && { name: check.name }),
  }));
}

export function writesOf(active: ActiveNode): SubstepSpec[] {
  return (active.node.write ?? []).map((write, index) => actionSubstep(active, write, `write${index}`));
}
