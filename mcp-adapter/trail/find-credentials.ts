/** Finds the values that a run holds under well-known credential names. */
import { isCredentialName, mayHoldCredentialName } from '../../core/credentials.js';
import { memoized } from '../../core/memoized.js';
import type { Closed, Started } from './events.js';
import { messagesOf, type Failure } from './failure.js';
import { credentialsByName } from './hide-credentials.js';
import { isDistinctive, KnownCredentials } from './known-credentials.js';
import type { Pending } from './pending.js';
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

/** Most payloads hold no credential, and need not be parsed. */
const mayHoldCredential = (json: string): boolean => mayHoldCredentialName(json) || BEARER_OR_URL_USER.test(json);

export function credentialsInPayloads(payloads: readonly (PayloadValue | undefined)[]): string[] {
  return payloads.flatMap((payload) => (payload && mayHoldCredential(payload.json) ? inValue(payload.read()) : []));
}

const detailsIn = (failure: Failure): PayloadValue[] => failure.flatMap(({ details = [] }) => details);

function inFailure(failure: Failure | undefined): string[] {
  return failure ? [...messagesOf(failure).flatMap(inValue), ...credentialsInPayloads(detailsIn(failure))] : [];
}

// A part of a history never changes, so each is searched once, however often an open run is read.
const inStart = memoized(({ input, previousFailure }: Started) => [
  ...credentialsInPayloads(input),
  ...inFailure(previousFailure),
]);
const inOperation = memoized(({ input, note, lastFailure, end }: Operation) => [
  ...credentialsInPayloads([...input, ...(end?.output ?? [])]),
  ...inValue(note),
  ...inFailure(lastFailure),
  ...inFailure(end?.failure),
]);
const inClose = memoized(({ result = [], failure }: Closed) => [
  ...credentialsInPayloads(result),
  ...inFailure(failure),
]);

export const credentialsInRun = memoized(({ start, operations, close }: RunHistory): readonly string[] => [
  ...(start ? inStart(start) : []),
  ...operations.flatMap((operation) => inOperation(operation)),
  ...(close ? inClose(close) : []),
]);

/** History lacks the failure of an operation that is still being retried, so `pending` is searched too. */
export function credentialsOf(runs: readonly RunHistory[], pending?: Pending): KnownCredentials {
  return new KnownCredentials(() => {
    const open = [...(pending?.activities.values() ?? []), ...(pending?.nexus.values() ?? [])];
    return [...runs.flatMap(credentialsInRun), ...open.flatMap(({ lastFailure }) => inFailure(lastFailure))];
  });
}

/** The inputs and outputs of a run and of its operations. */
export function payloadsOf({ start, operations, close }: RunHistory): PayloadValue[] {
  const ofOperations = operations.flatMap(({ input, end }) => [...input, ...(end?.output ?? [])]);
  return [...(start?.input ?? []), ...ofOperations, ...(close?.result ?? [])];
}

/** The field that an expression reads, as in `body.access_token` or `headers['x-api-key']`. */
const FIELD_READ = /(?<!secrets)(?:\.\??|\[\??\\?['"])([\w-]{3,60})/g;

/** Whether a definition, as JSON, has an expression that reads a credential's field. */
export function readsCredentialField(json: string): boolean {
  return [...json.matchAll(FIELD_READ)].some(([, name = '']) => isCredentialName(name));
}

/** A credential may hold punctuation or stand next to some, so a text is cut into words in each of these ways. */
const BETWEEN_WORDS = [/[\s"]+/, /[\s"'`/:=&?,]+/, /[^\w-]+/];

/** Whether a text has a word that could be one of its execution's credentials. */
export function mayQuoteCredential(text: string): boolean {
  return BETWEEN_WORDS.some((between) => text.split(between).some(isDistinctive));
}

export interface EndedChild {
  readonly name: string;
  readonly executionId: string;
  readonly runId: string;
}

/** The children whose result or error has a word that could be a credential. */
export const childrenThatMayReturnCredentials = memoized(({ operations }: RunHistory): readonly EndedChild[] =>
  operations.flatMap(({ name, childId, childRunId, end }) => {
    if (childId === undefined || childRunId === undefined || !end) return [];
    const { output = [], failure = [] } = end;
    const mayReturnCredential =
      [...output, ...detailsIn(failure)].some(({ isOffloaded, json }) => isOffloaded || mayQuoteCredential(json)) ||
      messagesOf(failure).some(mayQuoteCredential);
    return mayReturnCredential ? [{ name, executionId: childId, runId: childRunId }] : [];
  }),
);
