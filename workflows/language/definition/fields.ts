/** The strings of a definition that may hold expressions. */
import type { ValuePath } from '../../../core/action-call.js';
import { isList, isRecord } from '../../../core/json.js';

/** A string of a node that may hold expressions. */
export interface Field {
  readonly at: ValuePath;
  readonly text: string;
  readonly isCondition: boolean;
  /** What it sees beyond what its step does: `output`, a tool's `args`, those with its name, a `forEach` item, a loop's pass, `approval` or `error`. */
  readonly sees?: 'output' | 'args' | 'toolCall' | 'item' | 'pass' | 'approval' | 'error';
  /** Set within an action's `with`, the only place for secrets and `jsonNumber()`. */
  readonly isActionInput?: boolean;
}

export function templateFields(value: unknown, at: ValuePath, more: Partial<Field> = {}): Field[] {
  if (typeof value === 'string') return [{ at, text: value, isCondition: false, ...more }];
  if (isList(value)) return value.flatMap((item, index) => templateFields(item, [...at, index], more));
  return isRecord(value)
    ? Object.entries(value).flatMap(([key, item]) => templateFields(item, [...at, key], more))
    : [];
}
