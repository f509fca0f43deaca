/** Runs that a flow's own limits hold back: `concurrency`, `debounce` and `rateLimit`. */
import { truncateLine } from '../../../core/text.js';
import type { SlotStanding } from '../../../core/slots.js';
import { debounceWaitText } from '../debounce.js';
import { heldBackBy } from '../step.js';
import { capitalized, stepCountEvidence, quote, stepTitle, timeAndAge } from '../words.js';
import type { BlockedHolder, Facts, Finding, Rule } from './diagnosis.js';
import { offerReset, readQueue, waitAgain, type Remedy } from './remedies.js';
import { openActivities } from './worker-rules.js';

const MAX_HOLDERS_OFFERED = 3;

function behind({ place, waiting, holding, holders }: SlotStanding): string {
  if (place === 0) return ' It has just been given one.';
  const ids = holders.map((id) => truncateLine(id, 200)).join(', ');
  const more = holding > holders.length ? ` and ${holding - holders.length} more` : '';
  const held = holding > 0 ? `, behind the ${holding === 1 ? 'holder' : 'holders'} ${ids}${more}` : '';
  return place === null ? '' : ` It is number ${place} of ${Math.max(place, waiting)} in line${held}.`;
}

function deadlock({ execution }: Facts, slot: string, holders: readonly BlockedHolder[]): Omit<Finding, 'since'> {
  const waits = holders
    .slice(0, MAX_HOLDERS_OFFERED)
    .map(
      ({ holderId, waiterId, key }) =>
        `${truncateLine(holderId, 80)} waits for ${truncateLine(waiterId, 80)}, which needs the key "${truncateLine(key, 80)}"`,
    );
  const { id: executionId, run } = execution;
  const isInCycle = holders.some(({ waiterId }) => waiterId === executionId);
  const cancel = "Choose one waiting run to cancel. It has not begun its work, and its parent's step then fails.";
  return {
    code: 'SLOT_DEADLOCK',
    summary: `The run waits for ${slot}, whose holders can never end: ${waits.join('; ')}.`,
    evidence: ['Have every flow take these keys in one order, or give the children keys of their own.'],
    remedies: isInCycle
      ? [
          {
            kind: 'stop',
            executionId,
            runId: run.runId ?? undefined,
            mode: 'cancel',
            risk: 'loses_work',
            reason: cancel,
          },
        ]
      : holders.slice(-1).map(({ waiterId }) => ({
          kind: 'diagnose',
          executionId: waiterId,
          risk: 'none',
          reason: 'This run only queues behind the deadlock. That one is a part of it.',
        })),
  };
}

/** Describe cannot show these: a run that waits for a slot has nothing open. */
export const waitingForSlot: Rule = (facts) => {
  const { execution, now, slotStanding, slotBlock } = facts;
  const request = execution.awaitedSlot;
  if (!request || execution.task) return undefined;
  const { key, askedAt, eventId } = request;
  const standing = slotStanding === 'unanswered' ? undefined : slotStanding;
  const limit = standing?.limit ?? request.limit;
  const slot =
    key === undefined
      ? 'a concurrency slot'
      : `a slot of the concurrency key "${truncateLine(key, 200)}" (limit ${limit ?? 'unknown'})`;
  const asked = `It asked in event ${eventId}, at ${timeAndAge(askedAt, now)}.`;
  if (slotBlock?.kind === 'deadlock') return { ...deadlock(facts, slot, slotBlock.holders), since: askedAt };
  if (slotBlock?.kind === 'failing') {
    const { timesOut, failure, since } = slotBlock;
    const [cause, advice] = timesOut
      ? ['its workflow tasks time out', 'Check that the workers are not overloaded or crashing.']
      : [quote(failure), 'Fix that first, for example by restoring an encryption key that the workers lost.'];
    return {
      code: 'SLOT_LOST',
      summary: `The run waits for ${slot}, and gets none while the workers cannot run the workflow that keeps that key's slots: ${cause}.`,
      failure,
      since,
      evidence: [asked, `The keeper ${request.keeperId ?? ''} has failed since ${timeAndAge(since, now)}.`],
      remedies: [waitAgain(execution, `${advice} The keeper then goes on, and loses nothing.`)],
    };
  }
  if (slotBlock?.kind === 'lost') {
    return {
      code: 'SLOT_LOST',
      summary: `The run waits for ${slot}, and will get none: the workflow that kept that key's slots was ended from outside Steptrail.`,
      since: askedAt,
      evidence: [asked, 'Executions that held a slot then are no longer counted.'],
      remedies: offerReset(
        facts,
        undefined,
        'Wait until the executions that held a slot have ended. Then have it ask again.',
      ),
    };
  }
  const holders = (standing?.place ? standing.holders : []).slice(0, MAX_HOLDERS_OFFERED);
  return {
    code: 'WAITING_FOR_SLOT',
    summary: `The run waits for ${slot}.${standing ? behind(standing) : ''}`,
    evidence: [
      asked,
      slotStanding === 'unanswered' &&
        'No worker answered the query for who holds the slots in time. Slots are granted only while a worker runs.',
    ],
    remedies: [
      waitAgain(execution, 'Wait. It goes on by itself when its turn comes.'),
      ...holders.map((executionId): Remedy => ({
        kind: 'diagnose',
        executionId,
        risk: 'none',
        reason: 'See why this holder has not ended.',
      })),
      ...(slotStanding === 'unanswered' ? [readQueue(execution.taskQueue)] : []),
    ],
  };
};

export const debouncing: Rule = ({ execution }) => {
  const summary = debounceWaitText(execution.run);
  if (summary === undefined) return undefined;
  return { code: 'WAITING_TO_START', summary, remedies: [waitAgain(execution, 'Wait. It begins by itself.')] };
};

export const rateLimited: Rule = ({ execution, now, queues }) => {
  const heldBack = openActivities(execution, 'PENDING').filter(({ step }) => heldBackBy(step) !== undefined);
  if (!heldBack[0]) return undefined;
  const { step, substep, taskQueue } = heldBack[0];
  const backlog = queues.get(taskQueue)?.backlog?.activity?.count;
  return {
    code: 'QUEUED',
    summary: `${capitalized(stepTitle(step))} is held back by the rate limit "${step.rateLimit ?? ''}". The wait does not count towards its timeout or its attempts.`,
    step,
    evidence: [
      `Since ${timeAndAge(substep.startedAt, now)}.`,
      backlog
        ? `About ${backlog} calls of all runs wait under that limit, on the task queue "${taskQueue}".`
        : undefined,
      stepCountEvidence(heldBack.length, 'are held back'),
    ],
    remedies: [waitAgain(execution)],
  };
};
