/**
 * What makes two errors one cause. It depends on the one error alone, so that a cause stays the same whichever other runs
 * have failed. It takes only what is known to tell causes apart: types, services, codes, names from the
 * program, and the words of failure-words.ts.
 */
import { errorLine, WRAPPERS, type Cause } from '../../trail/error-line.js';
import { errorOf, recordedErrorOf, type ErrorInfo, type Failure } from '../../trail/failure.js';
import { hideCredentialsInText } from '../../trail/hide-credentials.js';
import { addressesIn } from './addresses.js';
import { FAILURE_WORDS, GRAMMAR_WORDS, SUBJECT_WORDS } from './failure-words.js';
import { missingFieldIn } from './missing-key.js';

/** Of each message. What a longer one goes on with is data. */
const MAX_CHARACTERS = 2000;

/** Which of these an error has depends on how it was passed on. */
const GENERIC_TYPES = ['Error', 'FAILED', 'HTTP', 'TIMEOUT', 'ApplicationFailure', 'wrapError'];

/** Without Temporal's wrappers, whose messages quote ids in Java. */
function linksOf({ message, type, causes }: ErrorInfo): readonly Cause[] {
  const links = causes.filter((link) => !WRAPPERS.includes(link.type));
  return links.length > 0 ? links : [{ message, type }];
}

const COMMAND_ENDING = /^\S{1,200} (?:exited with code -?\d+|was ended by \w+)/;
/** A stack, or the statement and the row that a database quotes. */
const APPENDIX = /\n\s+at |\ngoroutine \d|\[SQL: |Failing row contains/;

function lastLine(text: string): string {
  const trimmed = text.trimEnd();
  return trimmed.slice(trimmed.lastIndexOf('\n') + 1).slice(0, MAX_CHARACTERS);
}

/** The part of a message that says what went wrong. A program says that last. */
function coreMessageOf(message: string): string {
  const [ending] = COMMAND_ENDING.exec(message) ?? [];
  if (ending) return `${ending}: ${lastLine(message.slice(ending.length)).replace(/^(?:[.:]|std(?:out|err):) ?/, '')}`;
  if (message.startsWith('Traceback (most recent call last)')) return lastLine(message);
  return message.slice(0, MAX_CHARACTERS).split(APPENDIX, 1)[0] ?? '';
}

const STATUSES = [
  /(?:status|code|http(?:\/[\d.]{1,3})?|error|answered|returned|responded(?: with)?|response|got|occurred)\W{1,4}([45]\d\d)(?!\w|\.\d)/gi,
  /(?<![\w.#$-])([45]\d\d):? (?:Bad|Unauth|Payment Req|Forbidden|Not |Conflict|Gone|Unprocessable|Too |Internal|Service|Gateway|Client Error|Server Error|status code)/g,
  /^\[([45]\d\d)[\] ]/gm,
];

const CODES = [
  /\b(?:errno|sqlstate|error(?: ?code)?|exit (?:status|code)|with code)\W{1,3}(\d[\dA-Z]{0,4})(?!\w|[.:-]\d)/gi,
  /\b((?:ORA|SQL)-?\d{4,5}|E11000|TMPRL\d{4}|SIG[A-Z]{3,4})\b/g,
  // gRPC's, in Go and in Python, and those of AWS, in Python, Go and Java.
  /(?:rpc error: code = |StatusCode\.|error occurred \(|api error |Error Code: )([A-Za-z_.]{3,60})/g,
  /\b([A-Z]\w{1,60}(?:Error|Exception))\b/g,
];

/** A property, a method or a column is a name from the program, and no data. Each is a bug of its own. */
const PROGRAM_NAMES = [
  /\((?:reading|setting) '([a-z][A-Za-z_]{0,60})'\)/g,
  /(?:has no attribute|argument:?|No module named|Cannot find module) '([\w.@/-]{1,80})'/g,
  /(?<![\w.$])([\w.$]{1,80}) is not (?:a function|a constructor|iterable)/g,
  /^(?:name ')?([\w$]{1,80})'? is not defined$/gm,
  /Cannot (?:invoke|read field) "([\w.$]{1,200})/g,
  /\b(?:column|relation|constraint) ["']([\w.]{1,80})["']/g,
];

const matchesOf = (patterns: readonly RegExp[], text: string): string[] =>
  patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(([, found = '']) => found));

/** A quoted value is data, unless it is itself an error's text, as in `"message": "…"` or gRPC's `desc = "…"`. */
const QUOTED =
  /((?:message|error|desc|details?|reason|code|type)["']? ?[:=] ?)?(?:(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)|=\([^)]{0,200}\)|: null\b)/gi;
/** Words with capitals in the middle of a sentence, as in "cannot ship to 4 Lock Lane". */
const PROPER_NAME = /(?<=\b[a-z]{1,30} (?:\d{1,6} )?)[A-Z][a-z]+\b(?:,? [A-Z][a-z]+\b)*/g;
/** An id, an address or a file's name may hold any word. */
const PLAIN_WORD = /^[A-Za-z_]+$/;

function plainWordsIn(text: string): string[] {
  return text
    .replace(PROPER_NAME, ' ')
    .replace(QUOTED, (quoted, label: string | undefined) => (label === undefined ? ' ' : quoted))
    .split(/[\s,;:!=()[\]{}<>"'`]+|\.(?!\S)/)
    .filter((word) => PLAIN_WORD.test(word))
    .flatMap((word) => word.split(/_|(?<=[a-z])(?=[A-Z])/))
    .map((word) => word.toLowerCase());
}

function failureWordsOf(words: readonly string[]): string[] {
  const known = words.flatMap((word) => FAILURE_WORDS.get(word) ?? []);
  return known.length > 0 ? known : words.filter((word) => GRAMMAR_WORDS.has(word));
}

/** A service that is down or overloaded says so in many ways, and so do the proxies before it. */
const isOutage = (status: string): boolean => status.startsWith('5') || status === '429';

/** With its query. `HTTP/1.1` is none. */
const PATH = /\/(?!\d\.\d )[^\s"',)]*/g;

function featuresIn(text: string): string[] {
  const said = text.replace(PATH, '/');
  const statuses = matchesOf(STATUSES, said);
  const ofService = [...addressesIn(text), ...statuses];
  if (statuses.some(isOutage)) return ofService;
  const words = plainWordsIn(said);
  const exact = [...ofService, ...matchesOf(CODES, said), ...matchesOf(PROGRAM_NAMES, text)];
  // An application's own sentence has none of those, so it is known by what it is about.
  const subject = words.find((word) => SUBJECT_WORDS.has(word)) ?? [];
  return [exact.length > 0 ? exact : subject, failureWordsOf(words)].flat();
}

const OWN_REQUEST = /^[A-Z]{3,10} (\w+:\/\/[^\s/]+|\[secret[^\]]*\])\S* (?:answered (\d{3})|failed: (.*))/s;
const OWN_SERVICE = /^The (?:model|MCP server) "([^"]{1,200})" (?:answered (\d{3})|failed: (.*))/s;

/** Steptrail's own actions name what they called, and how that ended. */
function featuresOfAction(message: string): string[] | undefined {
  const [ending] = COMMAND_ENDING.exec(message) ?? [];
  if (ending) return [ending, ...featuresIn(message.slice(ending.length))];
  const [, service, status, reason = ''] = OWN_REQUEST.exec(message) ?? OWN_SERVICE.exec(message) ?? [];
  if (service === undefined) return undefined;
  const called = service.includes('://') ? addressesIn(service) : [service];
  return [...called, ...(status === undefined ? featuresIn(reason) : [status])];
}

/** The same text for all errors of one cause. */
export function fingerprintOf(failure: Failure): string {
  // Which values are known to be credentials changes as a run goes on, and its cause must not.
  const error = recordedErrorOf(failure);
  const links = linksOf(error);
  const messages = links.map(({ message }) => hideCredentialsInText(coreMessageOf(message)));
  const features = featuresOfAction(messages.at(-1) ?? '') ?? [
    ...links.flatMap(({ type }) => (GENERIC_TYPES.includes(type) ? [] : type.slice(0, 100))),
    ...failure.flatMap(({ timeout }) => timeout ?? []),
    ...featuresIn(messages.join('\n')),
  ];
  // A command's traceback is in its message.
  const field = missingFieldIn(
    `${links.at(-1)?.type ?? ''}: ${messages.at(-1) ?? ''}`,
    `${error.message}\n${error.stack ?? ''}`,
  );
  return [...new Set(field === undefined ? features : [...features, field])].sort().join(' ');
}

/** An error on one line, without its stack or a program's earlier output. Credentials are hidden. */
export function errorSummaryOf(failure: Failure): string {
  const { causes, ...root } = errorOf(failure);
  const shortened = ({ type, message }: Cause): Cause => ({ type, message: coreMessageOf(message) });
  return errorLine(shortened(root), causes.map(shortened)).replace(/\s+/g, ' ').trim();
}
