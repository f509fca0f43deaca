/**
 * The labels by which users find an execution, such as `order=48151`. They are the items of one KeywordList search
 * attribute. The labels of the trail are another thing: see label.ts.
 */
import { credentialsIn } from './credentials-in-text.js';
import { isCredentialName } from './credentials.js';
import { SteptrailError } from './errors.js';
import { truncate, isList, isRecord, jsonBytes, textBytes } from './json.js';
import { secretMaskedInText } from './masks.js';
import { LABELS_ATTRIBUTE } from './names.js';
import { escapeLoneSurrogates } from './text.js';

export type RunLabels = Readonly<Record<string, string>>;

export const LABELS_KEY = { name: LABELS_ATTRIBUTE, type: 'KEYWORD_LIST' } as const;

/** The local activity that checks a run's labels before the run sets them. */
export const CHECK_LABELS_ACTIVITY = 'steptrail.labels';

/** The labels that a run is about to have, or why they could not be worked out. */
export type LabelsCheck = { readonly labels: RunLabels } | { readonly problem: string };

/** Temporal allows one search attribute 2,048 bytes, and MySQL indexes items of 255 characters. */
const MAX_BYTES = { each: 255, all: 2000 };

const NAME = /^\p{L}[\p{L}\p{M}\p{N}_.-]{0,49}$/u;

export const NOT_ENCRYPTED = 'Temporal does not encrypt labels, so none may hold a secret.';

/**
 * These characters are percent-encoded. Temporal's query parser mangles quotes, backslashes and control characters, and
 * on SQLite it uses ♡ to separate the items of a list.
 */
const UNSAFE = /[%'"\\\p{Cc}♡]/gu;
const ESCAPE = /%(?:[01][\dA-F]|2[257]|5C|7F|C2%[89][\dA-F]|E2%99%A1)/g;

const escape = (character: string): string => (character === "'" ? '%27' : encodeURIComponent(character));

/** The items of the search attribute. */
export function labelItems(labels: RunLabels): string[] {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${value.replace(UNSAFE, escape)}`)
    .sort();
}

/** Reads the search attribute. Anyone may have set it, so an item that is no `name=value` is passed over. */
export function labelsOfItems(items: unknown): RunLabels {
  const entries = (isList(items) ? items : [items]).flatMap((item): [string, string][] => {
    const [, name, stored = ''] = (typeof item === 'string' && /^([^=]+)=(.+)$/s.exec(item)) || [];
    const value = stored.replace(ESCAPE, decodeURIComponent);
    return name === undefined ? [] : [[name, value]];
  });
  return Object.fromEntries(entries);
}

function refusal(message: string): SteptrailError {
  return new SteptrailError('INVALID_INPUT', message);
}

function labelRefusal(name: string, reason: string): SteptrailError {
  return refusal(`The label "${escapeLoneSurrogates(truncate(name, 60))}" ${reason}`);
}

/** Undefined for null and for empty text, as an optional input gives. Such a label is left off. */
function textOf(name: string, value: unknown): string | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  const isExactNumber = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (isExactNumber || typeof value === 'boolean') return String(value);
  if (typeof value === 'number')
    throw labelRefusal(name, 'is a number that cannot be written exactly. Give it as text.');
  if (typeof value !== 'string') throw labelRefusal(name, 'must be text, a number or a boolean.');
  if (!value.isWellFormed())
    throw labelRefusal(name, 'holds half of a surrogate pair, as when an emoji is cut in two.');
  // Unicode has two encodings of an accented letter, and a search must find both.
  return value.normalize();
}

function assertFits(name: string, text: string): void {
  const bytes = textBytes(labelItems({ [name]: text }).join());
  if (bytes > MAX_BYTES.each)
    throw labelRefusal(name, `takes ${bytes} bytes with its name, over the limit of ${MAX_BYTES.each}.`);
  if (secretMaskedInText(text) !== undefined || !credentialsIn(text).next().done)
    throw labelRefusal(name, `would hold a credential. ${NOT_ENCRYPTED}`);
}

/**
 * Gives the labels as they are stored and searched for.
 *
 * @throws SteptrailError with the code INVALID_INPUT.
 */
export function checkedLabels(given: unknown): RunLabels {
  if (!isRecord(given)) throw refusal('The labels must be a map, as in { order: "48151" }.');
  const labels: Record<string, string> = {};
  for (const [name, value] of Object.entries(given)) {
    if (!NAME.test(name))
      throw labelRefusal(name, 'needs a name of at most 50 letters, digits, _, . and -, which begins with a letter.');
    if (isCredentialName(name)) throw labelRefusal(name, `has the name of a credential. ${NOT_ENCRYPTED}`);
    const text = textOf(name, value);
    if (text === undefined) continue;
    assertFits(name, text);
    labels[name.normalize()] = text;
  }
  return mergedLabels({}, labels);
}

/**
 * A flow's own labels override those that its run was given.
 *
 * @throws SteptrailError with the code INVALID_INPUT, when Temporal could not store them all.
 */
export function mergedLabels(given: RunLabels, own: RunLabels): RunLabels {
  const labels = { ...given, ...own };
  const bytes = jsonBytes(labelItems(labels));
  if (bytes > MAX_BYTES.all)
    throw refusal(`The labels take ${bytes} bytes together, over the limit of ${MAX_BYTES.all}.`);
  return labels;
}

export function hasAllLabels(labels: RunLabels, wanted: RunLabels): boolean {
  return Object.entries(wanted).every(([name, value]) => labels[name] === value);
}

/** For the option `typedSearchAttributes`. It is empty with no labels, so such a run needs no registered attribute. */
export function labelAttributes(labels: RunLabels): { key: typeof LABELS_KEY; value: string[] }[] {
  const value = labelItems(labels);
  return value.length === 0 ? [] : [{ key: LABELS_KEY, value }];
}
