/** The checks of a flow's `on.schedule`. */
import { messageOf } from '../../core/json.js';
import { readPlainText } from '../../workflows/language/definition/check-plain-text.js';
import type { Problem } from '../../workflows/language/definition/problems.js';
import type { ScheduleEntry } from '../../workflows/language/definition/triggers/schedule.js';
import { readTiming, unclearDaysProblem } from '../../workflows/language/definition/triggers/timing.js';
import type { ProjectFlow } from '../flows/flow.js';
import { inputMismatch } from '../flows/input.js';
import { misfireProblem } from './misfires.js';

/** The input as a run gets it. A TypeScript flow may have written a Date, which arrives as text. */
export function asJson(input: unknown): unknown {
  return input === undefined || input === null ? undefined : JSON.parse(JSON.stringify(input));
}

/** A schedule's input as its runs get it. Nothing evaluates expressions there, so each one is a problem. */
export function readScheduleInput(input: unknown): { value: unknown; problems: Problem[] } {
  return readPlainText(input, { advice: () => 'Have the flow read vars or execution.scheduledAt itself.' });
}

function inputProblem(flow: ProjectFlow, { id, input }: ScheduleEntry): string | undefined {
  const subject = `The input of the schedule "${id}"`;
  try {
    const { value, problems } = readScheduleInput(asJson(input));
    if (problems[0]) return `${subject} holds an expression: ${problems[0].message}`;
    const mismatch = inputMismatch(flow, value);
    return mismatch && `${subject} does not fit the flow: ${mismatch}.`;
  } catch (error) {
    // A TypeScript flow's value may not be JSON, and its schema runs user code.
    return `${subject} cannot be checked: ${messageOf(error)}.`;
  }
}

export function scheduleInputProblems(flow: ProjectFlow): Problem[] {
  return (flow.on?.schedule ?? []).flatMap((entry, index) => {
    const message = inputProblem(flow, entry);
    const at = ['on', 'schedule', index, ...(entry.input === undefined ? [] : ['input'])];
    return message === undefined ? [] : { at, message };
  });
}

/** A flow with these problems still loads, so that an existing schedule keeps running. Validation refuses it. */
export function unclearCronProblems({ on }: Pick<ProjectFlow, 'on'>): Problem[] {
  return (on?.schedule ?? []).flatMap((entry, index) => {
    const timing = readTiming(entry);
    const message =
      unclearDaysProblem(entry) ?? ('cron' in timing ? misfireProblem(timing, entry.timezone) : undefined);
    return message === undefined ? [] : { at: ['on', 'schedule', index, 'cron'], message };
  });
}
