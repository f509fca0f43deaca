/** The arguments that hold a user's data, such as `input`. Each has a JSON text form, such as `inputJson`. */
import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { JsonText, parseIfJsonText } from '../../core/json-text.js';
import { truncate, isDeeperThan, messageOf, pathOfUnsafeInteger } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';

export function jsonTextArgument(name: string): z.ZodOptional<z.ZodString> {
  return z.string().optional().describe(`In place of ${name}: JSON text, so that long numbers keep their digits.`);
}

/** A call's JSON is parsed before a tool sees it, and by then a long number has been rounded. */
export function assertExact(name: string, value: unknown, advice: string): void {
  const at = pathOfUnsafeInteger(value);
  if (!at) return;
  throw new SteptrailError(
    'INVALID_INPUT',
    `${truncate([name, ...at].join('.'), 200)} is a whole number beyond 2^53, so it may have lost digits on its way here. ${advice}`,
  );
}

function readJsonText(name: string, text: string): JsonText {
  try {
    return new JsonText(text);
  } catch (error) {
    throw new SteptrailError('INVALID_INPUT', `${name} is not JSON: ${truncate(messageOf(error), 200)}. Correct it.`);
  }
}

/** The value of an argument, or a `JsonText` if it was given as JSON text. */
export function exactValue(name: string, value: unknown, text: string | undefined): unknown {
  const textName = `${name}Json`;
  if (text === undefined) {
    assertExact(name, value, `Give the whole of ${name} as JSON text in ${textName}.`);
    return value;
  }
  if ((value ?? null) !== null)
    throw new SteptrailError('INVALID_INPUT', `Both ${name} and ${textName} are given. Give one.`);
  const json = readJsonText(textName, text);
  if (!isDeeperThan(json.value, LIMITS.valueLevels)) return json;
  throw new SteptrailError(
    'TOO_LARGE',
    `${textName} nests deeper than the limit of ${LIMITS.valueLevels} levels. Flatten it.`,
  );
}

/** Notices for a value that a workflow with no schema may read differently than the caller meant. */
export function valueNotices(name: string, sent: unknown): string[] {
  if (sent instanceof JsonText && sent.hasLongNumber) {
    return [
      `${name}Json is stored with all its digits. A worker in JavaScript or TypeScript that is not Steptrail's rounds a long number as it reads it: for one of those, put the number in quotes.`,
    ];
  }
  if (!parseIfJsonText(sent)) return [];
  return [`${name} is text that holds JSON, and is sent as text. To send it as a JSON value, use ${name}Json.`];
}
