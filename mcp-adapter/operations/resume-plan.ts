/** The plan of a YAML run's retry. It changes nothing, and is made for a diagnosis's offer and a dry run too. */
import { inline } from '../../core/text.js';
import type { Launch } from '../temporal/launcher.js';
import type { Execution } from '../trail/execution.js';
import { hazardOf, plannedSteps, type Rework } from '../trail/rework.js';
import { lastAttempts } from '../trail/step.js';
import { planResume, type ResumeOptions } from './resume.js';

const MOST_NAMED = 5;

/** The caller adds `parent_went_on` and `superseded`, which are the same for any workflow. */
export interface ResumePlan extends Rework {
  readonly launch: Launch;
}

function signalList(names: readonly string[]): string {
  const shown = names.slice(0, MOST_NAMED).map((name) => `"${inline(name, 60)}"`);
  return `${shown.join(', ')}${names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : ''}`;
}

export async function resumePlanOf(
  clients: Parameters<typeof planResume>[0],
  closed: Execution,
  options: ResumeOptions,
): Promise<ResumePlan> {
  const { launch, repeated, lostSignals } = await planResume(clients, closed, options);
  const again = new Set(repeated.map(({ ordinal }) => ordinal));
  const steps = lastAttempts(closed.trail.steps);
  const unfinished = steps.filter(({ status }) => status !== 'COMPLETED' && status !== 'SKIPPED');
  return {
    launch,
    repeated: plannedSteps(closed.id, repeated),
    retried: plannedSteps(closed.id, unfinished),
    dropped: [],
    keptCount: steps.filter(({ status, ordinal }) => status === 'COMPLETED' && !again.has(ordinal)).length,
    hazards: hazardOf(
      'drops_messages',
      lostSignals,
      (names) => `The new run lacks the signals that no step took: ${signalList(names)}. Send again any that holds.`,
    ),
  };
}
