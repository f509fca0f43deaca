import type { IgnoreRule } from '../../../project/settings/ignore.js';

/** What `ignore` can say of a fault or a warning. */
export interface Ignorable {
  /** The workflow at fault, and the one through which it was found. */
  readonly workflows: readonly string[];
  readonly code: string;
  readonly cause: string;
  readonly errorTypes?: readonly string[];
  /** As a variant shows it. */
  readonly error?: string;
}

/** Whether any rule that has not run out matches in all that it names. */
export function isIgnored(rules: readonly IgnoreRule[], found: Ignorable, now: number): boolean {
  const allows = (named: string | undefined, values: readonly (string | undefined)[] = []): boolean =>
    named === undefined || values.includes(named);
  return rules.some(
    ({ workflow, code, cause, errorType, errorText = '', until }) =>
      (until === undefined || now < Date.parse(until)) &&
      allows(workflow, found.workflows) &&
      allows(code, [found.code]) &&
      allows(cause, [found.cause]) &&
      allows(errorType, found.errorTypes) &&
      (found.error ?? '').includes(errorText),
  );
}
