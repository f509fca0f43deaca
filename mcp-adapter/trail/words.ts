/** How findings and refusals name things. */
import { formatDuration } from '../../core/duration.js';
import { truncate } from '../../core/json.js';
import { iso } from '../../core/time.js';
import { errorText, type Failure } from './failure.js';
import type { PlannedStep, Rework } from './rework.js';
import type { Step } from './step.js';

/** A text that has a quote of its own at either end gets curly ones, so that none is doubled. */
export function inQuotes(text: string): string {
  return text.startsWith('"') || text.endsWith('"') ? `“${text}”` : `"${text}"`;
}

export function quote(failure: Failure | undefined, bytes = 400): string {
  return failure
    ? inQuotes(truncate(errorText(failure, bytes).replace(/\s+/g, ' ').trim(), bytes))
    : 'no recorded error';
}

export function stepTitle(step: Step): string {
  const place = step.path === step.stepName || step.operation ? '' : ` (${truncate(step.path, 80)})`;
  return `step ${step.ordinal} "${truncate(step.stepName, 80)}"${place}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A time, and how far it is from now. */
export function timeAndAge(time: number, now: number): string {
  return `${iso(time)} (${time > now ? `in ${formatDuration(time - now)}` : `${formatDuration(now - time)} ago`})`;
}

const MAX_NAMED = 3;

function listOf<T>(items: readonly T[], title: (item: T) => string): string {
  const more = items.length > MAX_NAMED ? ` and ${items.length - MAX_NAMED} more` : '';
  return `${items.slice(0, MAX_NAMED).map(title).join(', ')}${more}`;
}

const shortTitle = ({ ordinal, stepName }: Pick<Step, 'ordinal' | 'stepName'>): string =>
  `step ${ordinal} "${truncate(stepName, 40)}"`;

/** As in `step 1 "book", step 2 "pay" and 4 more`. */
export function stepList(steps: readonly Pick<Step, 'ordinal' | 'stepName'>[]): string {
  return listOf(steps, shortTitle);
}

/** Like `stepList`, but a step of a child of the execution `ownId` is followed by that child's id. */
export function plannedList(steps: readonly PlannedStep[], ownId: string): string {
  return listOf(steps, (step) =>
    step.executionId === ownId ? shortTitle(step) : `${shortTitle(step)} of "${truncate(step.executionId, 80)}"`,
  );
}

/** What a new run does again and what it forgets, as sentences. */
export function reworkText({ repeated, retried, dropped }: Rework, ownId: string): string {
  return [
    retried.length > 0 && `It tries ${plannedList(retried, ownId)} again.`,
    repeated.length > 0 ? `It repeats ${plannedList(repeated, ownId)}.` : 'It repeats no finished step.',
    dropped.length > 0 && `It forgets ${plannedList(dropped, ownId)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** A line of evidence, when the step that a finding names is one of several. */
export function stepCountEvidence(count: number, what: string): string | false {
  return count > 1 && `${count} steps ${what} in all.`;
}

/** For the hazard `outcome_unknown`, of writes that have `attempts: 1` or a `retry.if`. */
export function inDoubtMessage(steps: string): string {
  return `An attempt at ${steps} may have had its effect, and its \`retry\` restricts repeats.`;
}
