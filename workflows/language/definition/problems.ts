import type { z } from 'zod';
import type { ValuePath } from '../../../core/action-call.js';
import { truncate, isList, isRecord, ownValue } from '../../../core/json.js';
import { suggest } from '../../../core/suggest.js';

/** A problem in a file, located by its path in the file's value. */
export interface Problem {
  readonly at: ValuePath;
  readonly message: string;
  /** Point at the key, not at its value. */
  readonly isKey?: boolean;
  /** Point at this text inside the value. */
  readonly text?: string;
}

function childAt(value: unknown, key: PropertyKey): unknown {
  if (isList(value)) return value[Number(key)];
  return isRecord(value) ? ownValue(value, String(key)) : undefined;
}

export function valueAt(root: unknown, at: readonly PropertyKey[]): unknown {
  return at.reduce(childAt, root);
}

const NOUNS: Readonly<Record<string, string>> = {
  object: 'a map of keys',
  record: 'a map of keys',
  array: 'a list',
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

/** Words zod's issues for the person who wrote the file. Pass it to `safeParse`, then call `problemsOf`. */
export function fileErrors(issue: z.core.$ZodRawIssue): string | undefined {
  // Only the raw issue knows the valid keys, so they reach `problemsOf` as its message.
  if (issue.code === 'unrecognized_keys') return JSON.stringify(Object.keys((issue.inst as z.ZodObject).shape));
  if (issue.code === 'too_small' && issue.origin === 'number') return `must be at least ${issue.minimum}.`;
  if (issue.code === 'too_big' && issue.origin === 'number') return `must be at most ${issue.maximum}.`;
  if (issue.code === 'invalid_value') return `must be one of: ${issue.values.join(', ')}.`;
  if (issue.code !== 'invalid_type') return undefined;
  const wanted = NOUNS[issue.expected] ?? issue.expected;
  if (issue.input === null) return `must be ${wanted}, but is empty.`;
  const lacksQuotes = issue.expected === 'string' && ['number', 'boolean'].includes(typeof issue.input);
  return lacksQuotes ? `must be ${wanted}. Put it in quotes.` : `must be ${wanted}.`;
}

function subjectOf(key: string | undefined, at: ValuePath): string {
  if (key === undefined) return 'The file';
  return typeof at.at(-1) === 'number' ? `An entry of "${key}"` : `"${key}"`;
}

/**
 * For a value that may be, say, a map or a list: the issues of the form that it is written in. zod does not pick one.
 */
function issuesOfWrittenForm(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const isOtherForm = ({ code, path }: z.core.$ZodIssue): boolean =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  const [written, second] = issue.errors.filter((issues) => !issues.some(isOtherForm));
  if (!written || second) return [issue];
  return written.flatMap((inner) => issuesOfWrittenForm({ ...inner, path: [...issue.path, ...inner.path] }));
}

/** @param hint Gives a better fix for an unknown key than the nearest valid one, where it has one. */
export function problemsOf(
  root: unknown,
  issues: readonly z.core.$ZodIssue[],
  hint: (key: string, at: ValuePath) => string | undefined = () => undefined,
): Problem[] {
  return issues.flatMap(issuesOfWrittenForm).flatMap((issue): Problem[] => {
    const at = issue.path as ValuePath;
    if (issue.code === 'unrecognized_keys') {
      const valid = JSON.parse(issue.message) as string[];
      return issue.keys.map((key) => ({
        at: [...at, key],
        isKey: true,
        message: `Unknown key "${truncate(key, 200)}". ${hint(key, at) ?? suggest(key, valid)}`,
      }));
    }
    const key = at.findLast((part) => typeof part === 'string');
    if (key !== undefined && valueAt(root, at) === undefined)
      return [{ at: at.slice(0, -1), message: `"${key}" is missing. Add it.` }];
    // Our own messages continue from their subject, as in "must be text". zod's begin with a capital.
    const separator = /^[a-z]/.test(issue.message) ? ' ' : ': ';
    return [{ at, message: subjectOf(key, at) + separator + issue.message }];
  });
}
