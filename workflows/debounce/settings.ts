import type { DebounceSettings } from '../../core/debounce.js';
import { parseDuration } from '../../core/duration.js';

export interface Debounce<Input> {
  /** Starts with the same key become one run. By default all starts of the flow do. */
  readonly key?: string | ((input: Input) => string | number);
  /** How long the run waits for another start after each one, such as `30s`. */
  readonly period: string;
  /** The longest that it waits in all. */
  readonly max?: string;
}

export function debounceSettings(
  { period, max }: Pick<Debounce<never>, 'period' | 'max'>,
  key: string,
): DebounceSettings {
  return { key, periodMs: parseDuration(period) ?? 0, maxMs: parseDuration(max) };
}
