const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

/** Temporal refuses timers of a hundred years. */
export const MAX_TIMER_MS = 36_000 * UNITS.d;

export const DURATION_PATTERN = /^(\d+(\.\d+)?(ms|s|m|h|d))+$/;

/** Milliseconds for a text such as `1h30m`, or undefined when it is not a duration. */
export function parseDuration(text: unknown): number | undefined {
  if (typeof text !== 'string' || text.length > 40 || !DURATION_PATTERN.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit] of text.matchAll(PART)) total += Number(amount) * UNITS[unit as keyof typeof UNITS];
  return total <= MAX_TIMER_MS ? Math.round(total) : undefined;
}

export function badDurationMessage(value: unknown): string {
  return `${JSON.stringify(value)} is not a duration. Write a number and a unit (ms, s, m, h or d), as in 30s or 1h30m.`;
}

/** A short form for people: `250ms`, `1.5s`, `2m5s`, `3d4h`. */
export function formatDuration(ms: number): string {
  if (ms < UNITS.s) return `${Math.round(ms)}ms`;
  if (ms < UNITS.m) return `${Number((ms / UNITS.s).toFixed(1))}s`;
  const [large, small] =
    ms < UNITS.h ? (['m', 's'] as const) : ms < UNITS.d ? (['h', 'm'] as const) : (['d', 'h'] as const);
  const rest = Math.floor((ms % UNITS[large]) / UNITS[small]);
  return `${Math.floor(ms / UNITS[large])}${large}${rest > 0 ? `${rest}${small}` : ''}`;
}
