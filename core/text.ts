import { truncate } from './json.js';

/** Puts a user's text on one line and truncates it, so that it cannot be mistaken for a line of our own output. */
export function truncateLine(text: string, bytes = 300): string {
  return truncate(text.replace(/\s+/g, ' ').trim(), bytes);
}

/**
 * Replaces each lone surrogate with its escape, such as `\ud83d`. JSON can hold one, as when a sender cut an emoji in
 * two, but UTF-8 cannot, and so neither can Temporal's ids, names and failure messages.
 */
export function escapeLoneSurrogates(text: string): string {
  return text.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
}

/** The first text that is not well formed among a value's strings and keys, at any depth. */
export function illFormedText(value: unknown): string | undefined {
  if (typeof value === 'string') return value.isWellFormed() ? undefined : value;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const found = illFormedText(key) ?? illFormedText(item);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** A sentence on why a text cannot be an id or a name. */
export function loneSurrogateMessage(text: string): string {
  return `"${escapeLoneSurrogates(truncate(text, 200))}" holds half of a surrogate pair, as when an emoji is cut in two. Temporal cannot store that.`;
}
