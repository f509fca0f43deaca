/** The arguments that several tools share, and how they are read. */
import { z } from 'zod';
import { parseDuration } from '../../core/duration.js';
import { SteptrailError } from '../../core/errors.js';
import { isRecord, ownValue } from '../../core/json.js';
import { checkedLabels, type RunLabels } from '../../core/run-labels.js';
import { truncateLine } from '../../core/text.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { JobLabels } from '../temporal/run-info.js';
import { HAZARD_CODES } from '../trail/rework.js';

/** Clients give up on a call after 60 s. */
const MAX_WAIT_SECONDS = 55;
const DEFAULT_WAIT_SECONDS = 30;

/** The arguments that hold a user's own data, which may be any JSON. */
export const JSON_ARGUMENTS = ['input', 'args', 'output', 'values'];

/** For these arguments, empty text is a value. For any other optional one it means that the argument is absent. */
const MAY_BE_EMPTY = ['input', 'output', 'comment', 'reason'];

/**
 * Converts a value of the wrong type: a whole number to text, or JSON text to its value. Undefined if neither applies.
 */
function coerceValue(given: unknown): unknown {
  if (Number.isSafeInteger(given)) return String(given);
  if (typeof given !== 'string') return undefined;
  try {
    // Python writes True and False.
    return JSON.parse(/^(True|False)$/.test(given) ? given.toLowerCase() : given);
  } catch {
    return undefined;
  }
}

/**
 * Coerces a call's arguments to their schemas. Some clients send each value as JSON text, and null or empty text for
 * each argument that they leave out. A value that already matches is unchanged, and so is one that cannot be made to
 * match.
 *
 * @param takesNull The arguments for which null is a value.
 */
export function coerceArguments(input: z.ZodObject, given: unknown, takesNull: readonly string[] = []): unknown {
  if (!isRecord(given)) return given ?? {};
  const entries = Object.entries(given).flatMap(([key, value]): [string, unknown][] => {
    if (value === undefined || (value === null && !takesNull.includes(key))) return [];
    const schema = ownValue<z.ZodType>(input.shape, key);
    const fits = (candidate: unknown): boolean => schema?.safeParse(candidate).success === true;
    if (value === '' && fits(undefined) && !MAY_BE_EMPTY.includes(key)) return [];
    if (fits(value)) return [[key, value]];
    const other = coerceValue(value);
    return [[key, other !== undefined && fits(other) ? other : value]];
  });
  return Object.fromEntries(entries);
}

export const name = z.string().min(1).max(1000);
export const label = z.string().min(1).max(200);
export const executionId = name.describe("Temporal's workflow id. Refers to the latest run.");
export const runId = z.guid().optional().describe('One run of the execution, in place of the latest.');
export const seenRunId = z
  .guid()
  .optional()
  .describe(
    'The run that you looked at. Refuses the call if the execution has since been retried, reset or started anew.',
  );
export const accept = z
  .array(z.enum(HAZARD_CODES))
  .optional()
  .describe('The hazards that a person has agreed to. A call with any other is refused.');
export const dryRun = z.boolean().optional().describe('Gives the same reply, and changes nothing.');
export const reapplySignals = z.boolean().optional().describe('Delivers again the signals that a reset would drop.');
/** For a command whose reply or refusal names those arguments. */
export const PLAN_FLAGS = { reapplySignals: '--reapply-signals', dryRun: '--dry-run' };
export const reason = z.string().max(1000).optional().describe('Kept in the history, unencrypted.');
export const seconds = z
  .number()
  .min(0)
  .optional()
  .describe(`How long to wait. Default ${DEFAULT_WAIT_SECONDS}; more than ${MAX_WAIT_SECONDS} is cut to that.`);
export const offset = z.int().min(0).optional();

export function waitMs(given: number | undefined): number {
  return Math.min(given ?? DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS) * 1000;
}

export const time = z
  .string()
  .refine(
    (text) => z.union([z.iso.datetime({ offset: true, local: true }), z.iso.date()]).safeParse(text).success,
    'must be an ISO 8601 time, such as 2026-01-31T09:00:00Z, or a date',
  );

/** A time without an offset is UTC. A date is its first moment, or as an upper bound its last. */
export function timeMs(text: string, bound: 'from' | 'to' = 'from'): number {
  if (!text.includes('T')) return Date.parse(text) + (bound === 'to' ? 86_400_000 - 1 : 0);
  return Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`);
}

export const groupId = z.string().min(1).max(4000);

export const since = z
  .string()
  .refine(
    (text) => parseDuration(text) !== undefined || time.safeParse(text).success,
    'must be an ISO 8601 time, or a duration such as 2h',
  );

/** A duration means that long ago. */
export function sinceMs(text: string): number {
  const ago = parseDuration(text);
  return Math.max(0, ago === undefined ? timeMs(text) : serverNow() - ago);
}

/** Shortens a wait of `ms` by the time already spent since `began`, where the call would otherwise answer too late. */
export function remainingWaitMs(ms: number, began: number): number {
  return Math.min(ms, began + MAX_WAIT_SECONDS * 1000 - Date.now());
}

/** The value of an argument that has an alias. */
export function aliasedValue<T>(args: Readonly<Record<string, T | undefined>>): T | undefined {
  const [first, second] = new Set(Object.values(args).filter((value) => value !== undefined));
  if (second !== undefined)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${Object.keys(args).join(' and ')} are aliases of one argument, and their values differ. Give one.`,
    );
  return first;
}

export const labels = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])).optional();

/** The labels to start a run with. Undefined when there are none. */
export function labelsToSet(given: z.output<typeof labels> = {}): RunLabels | undefined {
  const checked = checkedLabels(given);
  return Object.keys(checked).length > 0 ? checked : undefined;
}

/** An empty value is refused here, since to leave it out would list executions that were not asked for. */
export function labelsToFind(given: z.output<typeof labels> = {}): RunLabels | undefined {
  const empty = Object.keys(given).find((key) => (given[key] ?? '') === '');
  if (empty !== undefined)
    throw new SteptrailError(
      'INVALID_INPUT',
      `The label "${truncateLine(empty, 60)}" has no value to look for. Give one.`,
    );
  return labelsToSet(given);
}

export const jobLabels = {
  project_id: label.optional().describe('The projectId that the jobs were started with.'),
  style_id: label.optional().describe('Or their styleId.'),
};

export function jobLabelsOf(projectId: string | undefined, styleId: string | undefined): JobLabels {
  if ((projectId === undefined) === (styleId === undefined))
    throw new SteptrailError('INVALID_INPUT', 'Exactly one of project_id and style_id is needed. Give one.');
  return { projectId, styleId };
}
