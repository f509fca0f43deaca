import { asRecord } from '../core/loose.js';
import { CallError, RunError } from './errors.js';
import { pause } from './pause.js';
import { randomKey } from './random-key.js';
import type { Call, CallOptions, ToolArguments } from './tools.js';
import { wholeJson } from './whole-value.js';

const DEFAULT_OUTAGE_SECONDS = 300;
const RETRY_MS = { first: 250, longest: 5000 };
/** A wait answers at once while a run needs an approval, so waits begin at least this far apart. */
const MIN_WAIT_MS = 2000;

type StartArguments = Pick<
  ToolArguments<'workflow_execute'>,
  'executionId' | 'idempotencyKey' | 'projectId' | 'styleId' | 'taskQueue'
>;

export interface RunOptions extends StartArguments, CallOptions {
  /** The longest outage of the server to wait through, in seconds. Default 300. */
  readonly outageSeconds?: number;
  /** Called with the execution's id as soon as it has one. */
  readonly onStart?: (executionId: string) => void;
}

/** Only for calls that are safe to repeat. */
function repeatedThroughOutages(call: Call, seconds: number, signal: AbortSignal | undefined): Call {
  return async (tool, args) => {
    let giveUpAt: number | undefined;
    for (let ms = RETRY_MS.first; ; ms = Math.min(2 * ms, RETRY_MS.longest)) {
      try {
        return await call(tool, args, { signal });
      } catch (error) {
        giveUpAt ??= Date.now() + seconds * 1000;
        if (!(error instanceof CallError && error.retryable) || Date.now() >= giveUpAt) throw error;
      }
      await pause(ms, signal);
    }
  };
}

async function resultOf(call: Call, executionId: string, runId: string | undefined): Promise<unknown> {
  // A wait's own reply cuts a large result.
  const { json, notices } = await wholeJson(call, { executionId, runId, pointer: '/result' });
  const result: unknown = JSON.parse(json);
  const { $encoded: encoding } = asRecord(result);
  if (typeof encoding !== 'string') return result;
  const cause = `${executionId} completed, but the server cannot read its result, which is ${encoding}.`;
  throw new CallError('FORBIDDEN', [cause, ...notices].join(' '));
}

export async function runToEnd(
  callOnce: Call,
  workflowIdentifier: string,
  input: unknown,
  { signal, outageSeconds = DEFAULT_OUTAGE_SECONDS, onStart, ...start }: RunOptions,
): Promise<unknown> {
  const call = repeatedThroughOutages(callOnce, outageSeconds, signal);
  // With a key, a start whose answer was lost finds its execution when it is repeated. The server takes an empty key or
  // id as none, and an id before a key.
  const { idempotencyKey: givenKey } = start;
  const idempotencyKey = (givenKey ?? '') === '' ? randomKey() : givenKey;
  const started = await call('workflow_execute', { ...start, idempotencyKey, workflowIdentifier, input });
  const executionId = started.execution_id;
  onStart?.(executionId);
  for (;;) {
    const began = Date.now();
    const waited = await call('workflow_run_wait', { executionId });
    if (waited.done && waited.status !== 'COMPLETED') throw new RunError(waited);
    // Someone may have retried it since, and an open run's result is null. So the result is read from one named run.
    const latest = waited.done ? await call('workflow_status', { executionId }) : undefined;
    if (latest?.status === 'COMPLETED') return resultOf(call, executionId, latest.run_id ?? undefined);
    await pause(Math.max(0, began + MIN_WAIT_MS - Date.now()), signal);
  }
}
