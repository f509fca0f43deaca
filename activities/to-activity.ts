import { CancelledFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import { fromCode, type CallContext } from '../core/action-call.js';
import { formatDuration } from '../core/duration.js';
import { valueLimit } from '../core/limits.js';
import { maskedValueMessage, secretMaskedIn } from '../core/masks.js';
import { MODEL_ACTIVITY } from '../core/names.js';
import { sha256 } from '../platform/hash.js';
import { MIN_BUDGETED_BYTES } from '../project/payloads/inline-budget.js';
import { describeIssues } from '../workflows/define-workflow.js';
import { ActionError } from './action.js';
import { heartbeatWhileStoring } from './attempt/heartbeat-while-storing.js';
import { toFailure } from './attempt/failure.js';
import { hasAttemptExpired } from './attempt/expired.js';
import { handBack } from './attempt/hand-back.js';
import { reserveHistoryBytes } from './attempt/history-size.js';
import { assertFitsLocalStep, storedOutput } from './attempt/output.js';
import { AttemptWatch, type StopReason } from './attempt/watch.js';
import type { BuiltIn, Host } from './built-in.js';
import { contextOf } from './context.js';
import { assertSameEnvironment } from './guards/environment.js';
import { Origins } from './guards/origins.js';
import { Secrets } from './guards/secrets.js';

function stopMessage(name: string, reason: Exclude<StopReason, 'cancelled'>, timeoutMs: number): string {
  switch (reason) {
    case 'timedOut':
      return `${name} did not finish within its timeout of ${formatDuration(timeoutMs)}.`;
    case 'paused':
      return `${name} was stopped because its activity was paused.`;
    case 'reset':
      return `${name} was stopped because its activity was reset.`;
    case 'notFound':
      return `${name} was stopped because its attempt was ended or reset from outside.`;
    case 'heartbeatFailed':
      return `${name} was stopped because its heartbeat could not be encoded. Check the payload codec and store.`;
    case 'workerStopped':
      return `The worker stopped while ${name} ran. The action may have had its effect.`;
  }
}

/** What to throw for an action that was told to stop. */
async function stopped(
  name: string,
  reason: StopReason,
  { log, timeoutMs }: AttemptWatch,
  secrets?: Secrets,
): Promise<Error> {
  if (reason === 'cancelled') return new CancelledFailure('Cancelled');
  const activity = Context.current();
  const headline = stopMessage(name, reason, timeoutMs);
  const { message, body } = log?.report(headline) ?? { message: headline };
  const type = reason === 'timedOut' ? 'TIMEOUT' : 'FAILED';
  const failure = toFailure(new ActionError(message, { type, body, retryable: true, mayHaveActed: true }), secrets);
  // A reset sets the attempt number to 1, after which Temporal no longer knows the heartbeats of a later attempt.
  const mayBeReset = reason === 'reset' || (reason === 'notFound' && activity.info.attempt > 1);
  const isHandedBack = (reason === 'paused' || mayBeReset) && (await handBack(activity, failure));
  return isHandedBack ? new CompleteAsyncError() : failure;
}

function assertNotMasked(name: string, input: unknown): void {
  // A model may read a tool's result with its masks. Its prompt is checked where it is made, and its own calls here.
  const secretName = name === MODEL_ACTIVITY ? undefined : secretMaskedIn(input);
  if (secretName !== undefined) throw new ActionError(maskedValueMessage(`The input of ${name}`, secretName));
}

/** Makes an action a Temporal activity. Plain `proxyActivities` can call it too, with the input alone. */
export function toActivity(
  name: string,
  action: BuiltIn,
  host: Host,
): (input: unknown, call?: CallContext) => Promise<unknown> {
  const limit = valueLimit(host.payloads.offloadAbove !== undefined);
  return async (input, call) => {
    const activity = Context.current();
    const { workflowExecution, activityId } = activity.info;
    const pace = { intervalMs: host.heartbeatIntervalMs, cancelsAt: call?.cancelsAt };
    const watch = new AttemptWatch(activity, pace, host.stopping, call);
    let secretsInUse: Secrets | undefined;
    let hasReturned = false;
    try {
      if (await hasAttemptExpired(activity))
        throw new ActionError(`${name} was not run, because Temporal had already ended its attempt.`, {
          retryable: true,
        });
      assertSameEnvironment(name, call?.environment, host.project.environment);
      const settings = host.project.settings();
      const secrets = (secretsInUse = new Secrets(host.project.env(), settings, () => host.connections.credentials()));
      assertNotMasked(name, input);
      const origins = new Origins(input, call?.slots ?? fromCode(name, input).slots, secrets);
      const parsed = await action.input.safeParseAsync(origins.filled());
      if (!parsed.success)
        throw new ActionError(`The input of ${name} is invalid: ${describeIssues(parsed.error.issues, 'with')}.`);
      const context = contextOf({
        idempotencyKey: sha256(call?.key ?? `${workflowExecution?.runId ?? ''}/${activityId}`, 32),
        signal: watch.signal,
        executionId: workflowExecution?.workflowId ?? '',
        showLog: (log) => {
          watch.showLog(log);
        },
        ...{ host, settings, secrets, origins, limit },
      });
      const output = await action.run(parsed.data, context);
      hasReturned = true;
      const { value, bytes } = storedOutput(name, output, context);
      const { offloadAbove } = host.payloads;
      const isLocalStep = call?.startedAt !== undefined;
      if (isLocalStep) assertFitsLocalStep(name, bytes, offloadAbove);
      else if (workflowExecution && offloadAbove === undefined)
        await reserveHistoryBytes(workflowExecution, `The output of ${name}`, bytes);
      else if (bytes >= Math.min(offloadAbove ?? Infinity, MIN_BUDGETED_BYTES))
        void heartbeatWhileStoring(activity, { intervalMs: pace.intervalMs });
      return value;
    } catch (error) {
      throw watch.stopReason && !hasReturned
        ? await stopped(name, watch.stopReason, watch, secretsInUse)
        : toFailure(error, secretsInUse, hasReturned);
    } finally {
      watch.end();
    }
  };
}
