import { truncate, messageOf } from '../../core/json.js';
import { SLOT_LIMITS } from '../../core/slots.js';

export type KeyKind = 'concurrency' | 'debounce';

export class BadSlotKey extends Error {}

/**
 * The concurrency or debounce key that `compute` returns. A missing value is refused, since it would put unrelated runs
 * in one queue.
 * @throws BadSlotKey
 */
export function slotKey(compute: () => unknown, kind: KeyKind = 'concurrency'): string {
  let value: unknown;
  try {
    value = compute();
  } catch (error) {
    throw new BadSlotKey(`The ${kind} key could not be worked out: ${messageOf(error)}`, { cause: error });
  }
  const key = typeof value === 'string' || (typeof value === 'number' && Number.isFinite(value)) ? String(value) : '';
  if (key === '') {
    const given = value === undefined ? 'undefined' : truncate(JSON.stringify(value), 100);
    throw new BadSlotKey(`The ${kind} key must be some text or a number, and is ${given}.`);
  }
  if (key.length > SLOT_LIMITS.keyLength)
    throw new BadSlotKey(`The ${kind} key has ${key.length} characters, over the limit of ${SLOT_LIMITS.keyLength}.`);
  return key;
}
