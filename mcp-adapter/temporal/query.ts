/** Conditions in Temporal's list filter syntax. */
import { iso } from '../../core/time.js';
import type { ClosedStatus } from '../trail/events.js';

/** A value in a query. Whatever it holds, it stays one value. */
function literal(value: string): string {
  return `'${value.replace(/[\\']/g, '\\$&')}'`;
}

/**
 * Temporal's query parser mangles these, however they are escaped, so a value that has one never matches.
 * It also trims the single quotes off both ends of a value.
 */
const UNMATCHABLE = /[\\"\p{Cc}]|^'|'$/u;

export function isMatchable(value = ''): boolean {
  return !UNMATCHABLE.test(value);
}

/** Matches at least the values that begin so. The caller checks each row, since it may match more. */
export function startsWith(field: string, value: string): string {
  const [prefix = ''] = value.split(UNMATCHABLE);
  if (!isMatchable(prefix)) return startsWith(field, prefix);
  return prefix === '' ? `${field} IS NOT NULL` : `${field} STARTS_WITH ${literal(prefix)}`;
}

/** Matches at least this value. The caller checks each row, since it may match more. */
export function equals(field: string, value: string | undefined): string | undefined {
  if (value === undefined) return undefined;
  return isMatchable(value) ? `${field} = ${literal(value)}` : startsWith(field, value);
}

/** For values that are matchable. */
export function oneOf(field: string, values: readonly string[]): string {
  return `${field} IN (${values.map(literal).join(', ')})`;
}

/** For values that are matchable. Undefined when there are none to leave out. */
export function noneOf(field: string, values: readonly string[]): string | undefined {
  return values.length === 0 ? undefined : `${field} NOT IN (${values.map(literal).join(', ')})`;
}

/** For a value that is matchable. */
export function differs(field: string, value: string): string {
  return `${field} != ${literal(value)}`;
}

export function timeBound(field: string, operator: '>=' | '<=' | '<', ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : `${field} ${operator} ${literal(iso(ms))}`;
}

const STATUS_NAMES: Readonly<Record<ClosedStatus, string>> = {
  COMPLETED: 'Completed',
  FAILED: 'Failed',
  CANCELED: 'Canceled',
  TERMINATED: 'Terminated',
  CONTINUED_AS_NEW: 'ContinuedAsNew',
  TIMED_OUT: 'TimedOut',
};

export function closedAs(status: ClosedStatus): string {
  return `ExecutionStatus = ${literal(STATUS_NAMES[status])}`;
}

export function notClosedAs(status: ClosedStatus): string {
  return differs('ExecutionStatus', STATUS_NAMES[status]);
}

/** A server without the Paused status refuses its name, so open is said as not closed. */
export const IS_OPEN = 'CloseTime IS NULL';
export const IS_CLOSED = 'CloseTime IS NOT NULL';

export function allOf(...conditions: (string | false | undefined)[]): string {
  return conditions.flatMap((condition) => (condition ? `(${condition})` : [])).join(' AND ');
}
