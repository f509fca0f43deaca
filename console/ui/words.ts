import type { TokenUsage } from '../data/replies.js';

export { HAZARD_WORDS, LATEST_FILE_LABEL } from './page-phrases.js';
export { inPageWords } from './page-words.js';

/** `STEP_FAILED` as `Step failed`. */
export function sentenceCase(code: string): string {
  const words = code.replaceAll('_', ' ').toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Escapes the invisible characters that reorder text. After one of them, 1200 can read as 0021. */
export function escapeReordering(text: string): string {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

export const number = (value: number): string => value.toLocaleString('en');

export const percent = (rate: number): string => `${Number((rate * 100).toFixed(1))}%`;

export function dollars(usd: number): string {
  return `$${usd.toLocaleString('en', usd < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 })}`;
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** An SDK's own build id ends in a long hash, whose start is enough to tell builds apart. */
export function shortBuild(build: string): string {
  return build.replace(/([\da-f]{12})[\da-f]{8,}/g, '$1…');
}

export function tokensText(usage: TokenUsage): string | undefined {
  if (usage === null) return undefined;
  const tokens = usage.totalTokens === null ? 'Unknown' : number(usage.totalTokens);
  return typeof usage.costUsd === 'number' ? `${tokens} · ${dollars(usage.costUsd)}` : tokens;
}
