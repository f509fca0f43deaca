/** A call that came from a client, over MCP or the HTTP API: limited in time, counted and audited. */
import type { Logger } from 'pino';
import { SteptrailError } from '../../core/errors.js';
import type { Adapter } from '../adapter.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import type { Caller } from '../caller.js';
import { auditCall, auditExecution } from './audit.js';
import { asSteptrailError, callTool } from './call.js';
import type { ToolSet } from './tool-sets.js';
import type { ReplyOf, SurfaceContext, Tool } from './tool.js';

const MAX_CALL_MS = 59_000;

/** The context that all the calls of one caller share. */
export interface CallOptions {
  readonly adapter: Adapter;
  readonly caller: Caller;
  /** Those that `--tools` picked, for a call over MCP. Undefined for all. */
  readonly toolSets?: readonly ToolSet[];
  readonly log: () => Promise<Logger>;
  /** Ends waits early, as when the process stops. */
  readonly stopping?: AbortSignal;
  /** Counts an open wait, and may refuse it. Returns a function to call when the wait ends. */
  readonly openWait?: () => () => void;
  /** Holds each call while it is in flight, so that a transport can wait for them as it stops. */
  readonly calls: Set<Promise<unknown>>;
  readonly onCall?: (tool: string, outcome: string, ms: number) => void;
}

export interface CallRequest {
  readonly tool: Tool;
  readonly args: unknown;
  /** Aborts when the client cancels the call, or has gone. */
  readonly signal: AbortSignal;
  /** Called when a wait of up to `ms` begins, to report progress. Returns a function to call when the wait ends. */
  readonly onWait?: (ms: number) => () => void;
}

export type CallOutcome = { readonly reply: ReplyOf<Tool> } | { readonly error: SteptrailError };

/** Each part of a call has its own limit, but on a slow server they can add up to more than a client's 60 s. */
async function withCallTimeout<T>({ effect }: Tool, call: Promise<T>): Promise<T> {
  if (await withTimeLimit(MAX_CALL_MS, undefined, (late) => finishesBefore(call, late))) return call;
  const remedy =
    effect === 'reads'
      ? 'What it has read is kept, so call again.'
      : 'It may still take effect, so check before you call again.';
  throw new SteptrailError('UNAVAILABLE', `The call did not finish within ${MAX_CALL_MS / 1000} s. ${remedy}`);
}

async function respond(
  { tool, args }: CallRequest,
  context: SurfaceContext,
  { log, onCall }: CallOptions,
): Promise<CallOutcome> {
  const began = performance.now();
  const call = { caller: context.caller, tool, args };
  const auditLog = tool.effect === 'reads' ? undefined : await log();
  let outcome = 'OK';
  let reply: ReplyOf<Tool> | undefined;
  try {
    const audited: SurfaceContext = {
      ...context,
      auditExecution: auditLog && auditExecution.bind(undefined, auditLog, call),
    };
    reply = await withCallTimeout(tool, callTool(tool, args, audited));
    return { reply };
  } catch (thrown) {
    const error = asSteptrailError(thrown);
    outcome = error.code;
    if (error.code === 'INTERNAL') (await log()).error({ tool: tool.name, err: error.cause }, 'A tool failed');
    return { error };
  } finally {
    onCall?.(tool.name, outcome, performance.now() - began);
    if (auditLog) auditCall(auditLog, call, reply, outcome);
  }
}

export function serveCall(request: CallRequest, options: CallOptions): Promise<CallOutcome> {
  const { adapter, caller, toolSets, stopping, openWait, calls } = options;

  async function waiting<T>(ms: number, wait: () => Promise<T>): Promise<T> {
    if (ms <= 0) return wait();
    const closeWait = openWait?.();
    const endProgress = request.onWait?.(ms);
    try {
      return await wait();
    } finally {
      endProgress?.();
      closeWait?.();
    }
  }

  const outcome = withTimeLimit(Infinity, stopping, (ending) =>
    respond(
      request,
      { adapter, caller, toolSets, waiting, signal: AbortSignal.any([request.signal, ending]) },
      options,
    ),
  );
  calls.add(outcome);
  // Return the promise that `finally` makes: if nobody awaited it, its rejection would end the process.
  return outcome.finally(() => calls.delete(outcome));
}
