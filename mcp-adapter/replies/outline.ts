/** Helpers for a reply's summary, and for the text that accompanies the structured reply. */
import type { z } from 'zod';
import { truncate, isRecord, textBytes } from '../../core/json.js';
import { formatBytes } from '../../core/limits.js';
import { truncateLine } from '../../core/text.js';
import type { DeepReadonly } from './deep-readonly.js';
import type * as schemas from './schemas.js';

export const TEXT_BYTES = 10_000;

type Line = string | false | null | undefined;

export function lines(...parts: (Line | readonly Line[])[]): string {
  return parts.flat().filter(Boolean).join('\n');
}

export function sentences(...parts: Line[]): string {
  return parts.filter(Boolean).join(' ');
}

/** As in `2 FAILED, 1 RUNNING`. */
export function countByStatus(rows: readonly { readonly status: string }[]): string {
  const counts = new Map<string, number>();
  for (const { status } of rows) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].map(([status, count]) => `${count} ${status}`).join(', ');
}

export function truncateJson(value: unknown, bytes: number): string {
  if (isRecord(value) && value.$truncated === true)
    return `${truncateLine(String(value.preview), bytes)} (${formatBytes(Number(value.bytes))} in all)`.trim();
  return truncate(JSON.stringify(value ?? null), bytes);
}

/** As many rows as fit, and then a line that says how many did not and where they are. */
export function truncateRows(rows: readonly string[], bytes: number, rest: (shown: number) => string): string[] {
  let used = 0;
  const over = rows.findIndex((row) => (used += textBytes(row) + 1) > bytes);
  return over === -1 ? [...rows] : [...rows.slice(0, over), `… ${rows.length - over} more. ${rest(over)}`];
}

export function usageText(usage: DeepReadonly<z.output<typeof schemas.tokenUsage>>): string | false {
  const cost = typeof usage?.costUsd === 'number' ? ` Cost: $${usage.costUsd}.` : '';
  return (
    usage !== null &&
    `Tokens: ${usage.totalTokens ?? 'unknown'} (${usage.inputTokens ?? 'unknown'} in, ${usage.outputTokens ?? 'unknown'} out).${cost}`
  );
}
