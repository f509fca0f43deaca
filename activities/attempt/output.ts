/** Turns what an action returned into what history stores. */
import { isDeeperThan, jsonBytes, messageOf, textBytes } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { LOCAL_CALLS } from '../../core/local-calls.js';
import { whyNotJson } from '../../core/plain-json.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';
import { tooLarge } from '../bytes.js';

export interface StoredOutput {
  readonly value: unknown;
  readonly bytes: number;
}

function toStored(name: string, output: unknown, { secrets, limit }: BuiltInContext): StoredOutput {
  const what = `The output of ${name}`;
  if (isDeeperThan(output, LIMITS.valueLevels)) {
    throw new ActionError(`${what} is circular, or nests deeper than the limit of ${LIMITS.valueLevels} levels.`, {
      type: 'TOO_LARGE',
    });
  }
  const nonJson = whyNotJson(output, 'output');
  if (nonJson !== undefined) throw new ActionError(`${what} is not JSON: ${nonJson}.`);
  const json = JSON.stringify(output ?? null);
  const givenBytes = textBytes(json);
  if (givenBytes > limit) throw tooLarge(what, givenBytes, limit);
  const given: unknown = JSON.parse(json);
  const value = secrets.scrub(given);
  // A mask can be longer than its secret.
  const bytes = value === given ? givenBytes : jsonBytes(value);
  if (bytes > limit) throw tooLarge(what, bytes, limit);
  return { value, bytes };
}

/** The action has had its effect by now, so nothing that goes wrong here may bring another attempt. */
export function storedOutput(name: string, output: unknown, context: BuiltInContext): StoredOutput {
  try {
    return toStored(name, output, context);
  } catch (error) {
    if (error instanceof ActionError) throw error;
    throw new ActionError(`${name} succeeded, but its output could not be read: ${messageOf(error)}`);
  }
}

export function assertFitsLocalStep(name: string, bytes: number, offloadAbove = Infinity): void {
  if (bytes <= LOCAL_CALLS.valueBytes || bytes >= offloadAbove) return;
  throw new ActionError(
    `The output of ${name} is ${formatBytes(bytes)}, over the limit of ${formatBytes(LOCAL_CALLS.valueBytes)} for a local step. Give the step \`local: false\`.`,
    { type: 'TOO_LARGE' },
  );
}
