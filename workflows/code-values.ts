/** Checks on the values that pass into and out of a TypeScript flow's own code. */
import { isList, mapValues } from '../core/json.js';
import { maskedValueMessage, secretMaskedIn, secretMaskedInText } from '../core/masks.js';
import { whyNotJson } from '../core/plain-json.js';
import { followsCurrentRules } from './current-rules.js';
import { StepFailure } from './recorder/failure.js';

const maskIn = (value: unknown): string | undefined =>
  typeof value === 'string' ? secretMaskedInText(value) : undefined;

function refuseMasked(secretName: string | undefined, path: string): void {
  if (secretName !== undefined) throw new StepFailure('EXPRESSION', maskedValueMessage(path, secretName));
}

/**
 * Reading a masked text throws. So does reading a missing key when another key is masked, since that may be the same
 * key.
 */
function guardReads(holder: object, path: string): object {
  const maskedKey = secretMaskedIn(Object.keys(holder));
  if (maskedKey === undefined && !Object.values(holder).some(maskIn)) return holder;
  return new Proxy(holder, {
    get(target, key) {
      if (key === 'toJSON') return () => target;
      const part: unknown = Reflect.get(target, key);
      // `await` asks every value for `then`.
      if (typeof key === 'string' && key !== 'then')
        refuseMasked(key in target ? maskIn(part) : maskedKey, `${path}.${key}`);
      return part;
    },
    has(target, key) {
      if (typeof key === 'string' && !(key in target)) refuseMasked(maskedKey, `A key of ${path}`);
      return key in target;
    },
  });
}

function guardedCopy(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const guardPart = (part: unknown, key: string | number): unknown => guardedCopy(part, `${path}.${key}`);
  return guardReads(
    isList(value) ? value.map(guardPart) : mapValues(value as Record<string, unknown>, guardPart),
    path,
  );
}

/**
 * The output, in which reading a masked text throws. Code can read and change the other parts, and pass on or return
 * the whole. An output that is itself such a text cannot be guarded, so it throws at once.
 *
 * @param path Names the value in the error.
 */
export function guardMasked(output: unknown, path: string): unknown {
  refuseMasked(maskIn(output), path);
  return secretMaskedIn(output) === undefined ? output : guardedCopy(output, path);
}

/** Returns the value, or throws if history would store it as something else, as it would a Map. */
export function asJson<T>(value: T, name: string): T {
  // Temporal stores a result that is bytes as they are.
  const nonJson = name === 'result' && value instanceof Uint8Array ? undefined : whyNotJson(value, name);
  if (nonJson === undefined || !followsCurrentRules()) return value;
  throw new StepFailure('EXPRESSION', `The value is not JSON: ${nonJson}.`);
}
