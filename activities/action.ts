import { z } from 'zod';
import type { FailureDetails } from '../core/label.js';
import { suggest } from '../core/suggest.js';
import { isZodSchema } from '../project/code/zod-schema.js';

export interface ActionContext {
  /** The same on each attempt of this call. Pass it to any service that must not do the work twice. */
  readonly idempotencyKey: string;
  /**
   * Aborted on cancellation, on the step's timeout, when the worker stops, and when the activity is paused, reset, or
   * completed or failed from outside.
   */
  readonly signal: AbortSignal;
  readonly executionId: string;
  /** The value of STEPTRAIL_SECRET_NAME. It is scrubbed from what the action returns or throws. */
  readonly secret: (name: string) => string;
  /**
   * `fetch` with the credentials of an entry of `connections` in steptrail.yaml. It is aborted with `signal`.
   *
   * @param url A path to add to the connection's `baseUrl`, or a whole URL under that.
   */
  readonly fetch: (connection: string, url: string | URL, init?: RequestInit) => Promise<Response>;
  /** The `vars` of the worker's steptrail.yaml, as they are now. */
  readonly vars: Readonly<Record<string, unknown>>;
  /** The absolute path of `files.root`, the folder of the file actions. It may not exist yet. */
  readonly filesRoot: string;
}

export interface Action<Schema extends z.ZodType = z.ZodType, Output = unknown, Context = ActionContext> {
  /** Shown to a model that has the action as a tool. */
  readonly description?: string;
  /** Says that it changes nothing, so a retry may call it again with another input. */
  readonly readOnly?: boolean;
  /** Input that does not match it fails the step, with no retry. */
  readonly input: Schema;
  /** What it throws is retried, unless it is an `ActionError` that says otherwise. */
  run(input: z.output<Schema>, context: Context): Output | Promise<Output>;
  /** For `step<typeof action>()`. Never set. */
  readonly types?: { readonly input: z.input<Schema>; readonly output: Output };
}

const ANY_MAP = z.looseObject({}).prefault({});
const KEYS = ['description', 'readOnly', 'input', 'run'];

/** A project's TypeScript is not type-checked as it loads, so this checks what the types would. */
function assertAction(action: Readonly<Record<string, unknown>>): void {
  if (typeof action.run !== 'function') throw new TypeError('defineAction needs a `run` function.');
  if (action.input !== undefined) {
    if (isZodSchema(action.input)) return;
    throw new TypeError('The `input` of defineAction must be a zod schema, such as z.object({ name: z.string() }).');
  }
  // A misspelled `input` would leave the input unchecked.
  const unknown = Object.keys(action).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) throw new TypeError(`defineAction has no key "${unknown}". ${suggest(unknown, KEYS)}`);
}

/**
 * Makes an action. Export it from a file in `actions/`, whose name becomes the action's.
 * With no `input`, it takes any map.
 */
export function defineAction<Schema extends z.ZodType = typeof ANY_MAP, Output = unknown>(
  action: Omit<Action<Schema, Output>, 'types' | 'input'> & { readonly input?: Schema },
): Action<Schema, Output> {
  assertAction(action);
  return (action.input ? action : { ...action, input: ANY_MAP }) as Action<Schema, Output>;
}

export interface ActionErrorOptions extends Pick<FailureDetails, 'status' | 'body' | 'retryAfterMs' | 'mayHaveActed'> {
  /** What a definition sees as `error.type`. Default `FAILED`. */
  readonly type?: string;
  /** Whether another attempt could pass. Default false. */
  readonly retryable?: boolean;
}

/** A failure that says whether to try again, and what a definition's `error` holds. */
export class ActionError extends Error {
  override readonly name = 'ActionError';

  constructor(
    message: string,
    readonly options: ActionErrorOptions = {},
  ) {
    super(message);
  }
}
