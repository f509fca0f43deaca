/** A value in which a secret was masked may be copied, since its mask goes with it. It may not be tested or changed. */
import { maskedValueMessage, secretMaskedInText } from '../../../core/masks.js';
import { ExpressionError } from './errors.js';

export function assertNotMasked(value: unknown): void {
  const secretName = typeof value === 'string' ? secretMaskedInText(value) : undefined;
  if (secretName !== undefined) throw new ExpressionError(maskedValueMessage('a value that it tests', secretName));
}

/** So that many misses in one large map cost one search of its keys. */
const mapsWithPlainKeys = new WeakSet<object>();

/** Call this before reporting that a map lacks a key, since that key may be the one that was masked. */
export function assertKeysNotMasked(map: object): void {
  if (mapsWithPlainKeys.has(map)) return;
  Object.keys(map).forEach(assertNotMasked);
  mapsWithPlainKeys.add(map);
}
