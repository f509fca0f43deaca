/** Finds the values that a run holds under well-known credential names. */
import { isCredentialName, mayHoldCredentialName } from '../../core/credentials.js';
import { recordedErrorOf, type Failure } from './failure.js';
import { credentialsByName } from './hide-credentials.js';
import { isDistinctive, KnownCredentials } from './known-credentials.js';
import type { Operation, RunHistory } from './run-history.js';
import type { PayloadValue } from './value.js';

/** These come before a credential that has no name. */
const BEARER_OR_URL_USER = /Bearer |:\/\/[^\s/"@]{1,400}@/;
const COOKIE_ATTRIBUTE = /; *(?:domain|path|expires|samesite)=[^;]*/gi;

/** A credential may be inside its field's value, as in `Bearer abc`, `session=abc; Path=/` or the lines of a key. */
function distinctivePartsOf(value: string): string[] {
  const words = value.replace(COOKIE_ATTRIBUTE, '').split(/;? +|\s/);
  return words.flatMap((word) => [word, word.slice(word.indexOf('=') + 1)]).filter(isDistinctive);
}

function inValue(value: unknown): string[] {
  return credentialsByName(value).flatMap(distinctivePartsOf);
}

/** Most payloads hold none, and need not be parsed. */
const mayHoldOne = (json: string): boolean => mayHoldCredentialName(json) || BEARER_OR_URL_USER.test(json);

function inPayloads(...payloads: readonly (PayloadValue | undefined)[]): string[] {
  return payloads.flatMap((payload) => (payload && mayHoldOne(payload.json) ? inValue(payload.read()) : []));
}

function inFailure(failure: Failure | undefined): string[] {
  if (!failure) return [];
  return [...inValue(recordedErrorOf(failure).message), ...inPayloads(...failure.map(({ details }) => details))];
}

/** What was found in each part of a history. A part never changes, so an open run is not searched twice. */
const found = new WeakMap<object, readonly string[]>();

function once<Part extends object>(part: Part | undefined, find: (part: Part) => string[]): readonly string[] {
  if (!part) return [];
  const values = found.get(part) ?? find(part);
  found.set(part, values);
  return values;
}

function inOperation({ input, note, end }: Operation): string[] {
  return [...inPayloads(...input, ...(end?.output ?? [])), ...inValue(note), ...inFailure(end?.failure)];
}

function inRun({ start, operations, close }: RunHistory): string[] {
  return [
    ...once(start, ({ input }) => inPayloads(...input)),
    ...operations.flatMap((operation) => once(operation, inOperation)),
    ...once(close, ({ result = [], failure }) => [...inPayloads(...result), ...inFailure(failure)]),
  ];
}

export function credentialsOf(runs: readonly RunHistory[]): KnownCredentials {
  return new KnownCredentials(() => runs.flatMap((run) => once(run, inRun)));
}

/** The field that an expression reads, as in `body.access_token` or `headers['x-api-key']`. */
const FIELD_READ = /(?<!secrets)(?:\.\??|\[\??\\?['"])([\w-]{3,60})/g;

/**
 * Whether a YAML run may hold a credential whose name only an earlier run of its chain has. Its definition must have
 * named that field to take the value out of it.
 */
export function mayCarryCredentials({ start }: RunHistory): boolean {
  const state = start?.input[1];
  if (!state) return false;
  return state.isOffloaded || [...state.json.matchAll(FIELD_READ)].some(([, name = '']) => isCredentialName(name));
}

/** Whether a text has a word that could be one of its execution's credentials. */
export function mayQuoteCredential(text: string): boolean {
  return text.split(/[\s"'`/:=&?,]+/).some(isDistinctive);
}
