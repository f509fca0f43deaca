/** Puts a chain of causes into one line, for any SDK. */
import { truncate, jsonBytes } from '../../core/json.js';

export interface Cause {
  readonly message: string;
  readonly type: string;
}

/** Temporal's wrappers say only what kind of operation failed. The code that failed threw what is below the last. */
export const WRAPPERS = ['ActivityFailure', 'ChildWorkflowFailure', 'NexusOperationFailure', 'NexusHandlerFailure'];

/** Types that add nothing to their message: those of plain errors, and Temporal's and Steptrail's own. */
const PLAIN_TYPES = new Set([
  ...['Error', 'Exception', 'ApplicationError', 'ApplicationFailure'],
  ...['errorString', 'wrapError', 'wrapErrors', 'joinError', 'fundamental', 'withStack', 'withMessage'],
  ...['Errno', 'SyscallError', 'OpError'],
  ...[...WRAPPERS, 'CanceledFailure', 'TerminatedFailure', 'ServerFailure', 'QueryFailed'],
  ...['ChildWorkflowStartFailure', 'SignalFailure', 'TERMINATED'],
  ...[
    'FAILED',
    'TIMEOUT',
    'HTTP',
    'EXPRESSION',
    'VERIFICATION',
    'REJECTED',
    'STALE',
    'SUPERSEDED',
    'TOO_LARGE',
    'INVALID_DEFINITION',
  ],
]);

/** What most callers cut a line to. */
const LINE_BYTES = 300;
/**
 * Limits for the causes that wrap the root. One that quotes the root and is no longer than `wholeLength` replaces it.
 */
const OUTER = { count: 2, bytes: 140, wholeLength: 300 };

/** Java's SDK adds two wrappers of its own around what a workflow throws. */
const isWrapper = ({ type, message }: Cause): boolean =>
  WRAPPERS.includes(type) || type.startsWith('io.temporal.internal.') || /^\w+: failure executing \w+->/.test(message);

/** The causes, outermost first, without those whose message another repeats. Go's errors each quote all below them. */
function distinctCauses(chain: readonly Cause[]): Cause[] {
  const wrapper = chain.slice(0, -1).findLastIndex(isWrapper);
  const kept: Cause[] = [];
  for (const cause of chain.slice(wrapper + 1).reverse()) {
    const [inner] = kept;
    if (inner?.message.includes(cause.message)) continue;
    const repeatsInner = inner && cause.message.includes(inner.message) && cause.message.length <= OUTER.wholeLength;
    kept.splice(0, repeatsInner ? 1 : 0, cause);
  }
  const outer = kept.slice(0, -1).slice(0, OUTER.count);
  return [...outer.map(({ type, message }) => ({ type, message: truncate(message, OUTER.bytes) })), ...kept.slice(-1)];
}

const addsTo = (text: string, type: string): boolean => !PLAIN_TYPES.has(type) && !text.includes(type);

/** Joins the parts, without the outer ones that would push the last out of a line that is cut to `bytes`. */
function joined(parts: readonly string[], bytes: number): string {
  const [outer, last] = [parts.slice(0, -1), parts.at(-1) ?? ''];
  const room = bytes - Math.min(jsonBytes(last), bytes / 2);
  while (outer.length > 0 && jsonBytes(outer) > room) outer.pop();
  return [...outer, last].join(': ');
}

/** The root cause, with what the code that failed wrapped it in, as in `Get "http://db:5432": connection refused`. */
export function fullMessage(root: Cause, causes: readonly Cause[]): string {
  const parts = distinctCauses(causes.length > 0 ? causes : [root]).map(({ message }) => message || root.message);
  return joined(parts, LINE_BYTES);
}

/**
 * Like `fullMessage`, with any informative error types, as in `KeyError: 'currency'`. The caller truncates it to
 * `bytes`.
 */
export function errorLine(root: Cause, causes: readonly Cause[], bytes = LINE_BYTES): string {
  const parts = distinctCauses(causes.length > 0 ? causes : [root]).map(
    ({ type, message }) => `${addsTo(message, type) ? `${truncate(type, 100)}: ` : ''}${message || root.message}`,
  );
  const line = joined(parts, bytes);
  return addsTo(line, truncate(root.type, 100)) ? `${line} (${truncate(root.type, 100)})` : line;
}
