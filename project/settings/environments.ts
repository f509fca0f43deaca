/** `environments` in steptrail.yaml: named entries that override the rest of the file. */
import { z } from 'zod';
import type { ValuePath } from '../../core/action-call.js';
import { SteptrailError } from '../../core/errors.js';
import { truncate, isRecord, ownValue } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';

/** It becomes part of a file's name, in `.env.NAME`. */
const ENVIRONMENT_NAME = /^\w[\w-]{0,63}$/;

/** An entry may give any part of a setting, so its content is checked only after it is merged with the rest. */
export const environmentsSettings = z
  .record(
    z.string().regex(ENVIRONMENT_NAME, 'must be at most 64 letters, digits, _ and -.'),
    z
      .record(z.string(), z.unknown())
      .refine((entry) => !('environments' in entry), 'may not have `environments` of its own.')
      .nullable(),
  )
  .default({})
  .describe('By name: settings that `--env NAME` or STEPTRAIL_ENV selects, and that override the rest of this file.');

export function unknownEnvironment(name: string, known: readonly string[]): SteptrailError {
  return new SteptrailError(
    'INVALID_INPUT',
    `--env or STEPTRAIL_ENV names "${truncate(name, 100)}", which is not under \`environments\` in steptrail.yaml. ${suggest(name, known)}`,
  );
}

/** For a message, as in "dev runs in the environment "staging"". */
export function inEnvironment(name: string | null | undefined): string {
  return typeof name === 'string' ? `in the environment "${name}"` : 'with no environment';
}

/** For a message: what to give a command so that it uses this environment. */
export function withEnvFlag(name: string | null | undefined): string {
  return typeof name === 'string' ? `with --env ${name}` : 'without --env and STEPTRAIL_ENV';
}

/** These keys say which other keys a map has. A model of another provider must not keep the first one's `baseUrl`. */
const KIND_KEYS = ['type', 'provider'];

/** If the value is a map, the key is only the name of an entry, such as a connection that is named `provider`. */
function isOtherKind(base: unknown, over: unknown): boolean {
  return typeof base === 'string' && typeof over === 'string' && base !== over;
}

/** Merges maps key by key. Anything else in `over`, a list too, replaces what is in `base`. */
export function overlay(base: unknown, over: unknown, at: ValuePath = []): unknown {
  if (!isRecord(base) || !isRecord(over)) return over === undefined ? base : over;
  // In `vars`, null and `type` are the user's own data.
  const isSetting = at[0] !== 'vars';
  if (isSetting && KIND_KEYS.some((key) => isOtherKind(base[key], over[key]))) return over;
  const keys = new Set([...Object.keys(base), ...Object.keys(over)]);
  return Object.fromEntries(
    [...keys]
      .filter((key) => !isSetting || ownValue(over, key) !== null)
      .map((key) => [key, overlay(ownValue(base, key), ownValue(over, key), [...at, key])]),
  );
}
