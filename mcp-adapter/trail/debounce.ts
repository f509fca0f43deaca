/** What a history says of a flow's `debounce`. */
import { isOutOfOrder } from '../../core/debounce-start.js';
import { dueAt, LATER_START } from '../../core/debounce.js';
import { asInteger, asRecord, asText } from '../../core/loose.js';
import { truncateLine } from '../../core/text.js';
import { iso } from '../../core/time.js';
import type { Operation, RunHistory } from './run-history.js';
import type { PayloadValue } from './value.js';

/** Why a run in its debounce period can be neither reset nor restarted. */
export const DEBOUNCE_REFUSAL =
  'it is in its debounce period, and a new run would get its first input instead of its last';

const laterStarts = ({ debounceMessages }: RunHistory): Operation[] =>
  debounceMessages.filter(({ name }) => name === LATER_START);

/** The latest start request of a waiting run. `value` is absent if that is the request which created the run. */
export function lastStartOf(run: RunHistory): { at: number; value?: PayloadValue } {
  let last: { at: number; value?: PayloadValue } = { at: run.memo?.debounce?.at ?? 0 };
  for (const { input, openedAt } of laterStarts(run)) {
    // A start that is in the payload store is not read for this.
    const start = asRecord(input[0]?.read());
    if (!isOutOfOrder(start, last.at))
      last = { at: Math.max(asInteger(start.at) || openedAt, last.at), value: input[0] };
  }
  return last;
}

/** Says that a run waits for further starts, and until when. Undefined if it does not. */
export function debounceWaitText(run: RunHistory): string | undefined {
  const wait = run.memo?.debounce;
  if (!wait || run.close) return undefined;
  const later = laterStarts(run);
  const lastAt = lastStartOf(run).at;
  const atLatest = wait.maxMs === undefined ? '' : `, to ${iso(wait.at + wait.maxMs)} at the latest`;
  return `The run waits until ${iso(dueAt(wait, lastAt))} for further starts with the debounce key "${truncateLine(wait.key, 200)}". It has had ${later.length + 1}, and will run with the input of the last. Each new start delays that time${atLatest}.`;
}

/** What became of a debounced run's starts, once it no longer waits. */
export function debounceOutcomeText({ memo, close }: RunHistory): string | undefined {
  const into = memo?.debounce && asText(asRecord(close?.result?.[0]?.read()).debouncedInto);
  if (into !== undefined)
    return `This run did no work. Its start was debounced into the execution "${truncateLine(into, 200)}", which does it.`;
  if (!memo?.debounced || memo.debounced.starts === 1) return undefined;
  return `${memo.debounced.starts} starts were debounced into this execution. It has the input of the last, which came at ${iso(memo.debounced.lastAt)}.`;
}

export function debounceNotice(run: RunHistory): string | undefined {
  return debounceWaitText(run) ?? debounceOutcomeText(run);
}
