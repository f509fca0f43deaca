/** Checks on the values that pass into and out of a TypeScript flow's own code. */
import { isRecord } from '../core/json.js';
import { maskedValueMessage, secretMaskedIn } from '../core/masks.js';
import { whyNotJson } from '../core/plain-json.js';
import { followsCurrentRules } from './current-rules.js';
import { StepFailure } from './recorder/failure.js';

/**
 * The output, with each masked text behind a getter that throws. Code can read the other parts, and pass on or return
 * the whole. An output that is itself such a text cannot be guarded, so it throws at once.
 *
 * @param path Names the value in the error.
 */
export function guardMasked(output: unknown, path: string): unknown {
  const secretName = secretMaskedIn(output);
  if (secretName === undefined) return output;
  if (typeof output !== 'object' || output === null)
    throw new StepFailure('EXPRESSION', maskedValueMessage(path, secretName));
  const guarded: object = isRecord(output) ? {} : [];
  for (const [key, part] of Object.entries(output))
    Object.defineProperty(guarded, key, {
      enumerable: true,
      configurable: true,
      get: () => guardMasked(part, `${path}.${key}`),
    });
  return Object.defineProperty(guarded, 'toJSON', { value: () => output });
}

/** Gives the value back, or throws if history would store it as something else, as it would a Map. */
export function asJson<T>(value: T, name: string): T {
  // Temporal stores a result that is bytes as they are.
  const unfit = name === 'result' && value instanceof Uint8Array ? undefined : whyNotJson(value, name);
  if (unfit === undefined || !followsCurrentRules()) return value;
  throw new StepFailure('EXPRESSION', `The value is not JSON: ${unfit}.`);
}
