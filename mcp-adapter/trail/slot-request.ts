import { truncate } from '../../core/json.js';
import { asInteger, asRecord, asText } from '../../core/loose.js';
import {
  ASK_FOR_SLOT,
  beganLater,
  SLOT_ANSWER,
  type LineageStartTimes,
  type Claim,
  type KeeperMemory,
  type SlotTicket,
} from '../../core/slots.js';
import type { Execution } from './execution.js';
import type { Hazard } from './rework.js';
import type { Operation, RunHistory } from './run-history.js';

/** A run's request for a concurrency slot. Its ticket cannot be read from encrypted payloads. */
export interface SlotRequest extends Partial<SlotTicket> {
  readonly askedAt: number;
  readonly eventId: number;
}

const isRequest = ({ type, name }: Operation): boolean => type === 'local_activity' && name === ASK_FOR_SLOT;

/** Whether the run asked for a slot, or has one from the run before it. */
export function usesSlot({ memo, slotMessages }: RunHistory): boolean {
  return memo?.slot !== undefined || slotMessages.some(isRequest);
}

/** The run's last request, unless it has been answered. A run that was reset asks again. */
export function unansweredSlotRequest({ slotMessages }: RunHistory): SlotRequest | undefined {
  const request = slotMessages.findLast(isRequest);
  if (!request) return undefined;
  const { keeperId, key, limit, runId } = asRecord(request.end?.output?.[0]?.read());
  const answersIt = ({ name, input }: Operation): boolean =>
    name === SLOT_ANSWER && asRecord(input[0]?.read()).runId === runId;
  if (slotMessages.some(answersIt)) return undefined;
  return {
    keeperId: asText(keeperId),
    key: asText(key),
    limit: asInteger(limit) || undefined,
    runId: asText(runId),
    askedAt: request.openedAt,
    eventId: request.eventId,
  };
}

function lastTicketOf({ memo, slotMessages }: RunHistory): Partial<SlotTicket> | undefined {
  const request = slotMessages.findLast(isRequest);
  return request ? asRecord(request.end?.output?.[0]?.read()) : memo?.slot;
}

/** Where the execution stands in the order of `onFull: latest`. Undefined if it has not asked for a slot so. */
export function beganOf({ run }: Execution): LineageStartTimes | undefined {
  return lastTicketOf(run)?.began;
}

/** The keeper of the execution's concurrency key, if it has one. */
export function keeperIdOf({ run }: Execution): string | undefined {
  return asText(lastTicketOf(run)?.keeperId);
}

/** The requests that a keeper's run has had, after the newest holder that it was told of as it began. */
function claimsIn({ start, slotMessages }: RunHistory): Partial<Claim>[] {
  const { newest } = asRecord(start?.input[0]?.read()) as KeeperMemory;
  const asked = slotMessages.filter(({ name }) => name === ASK_FOR_SLOT).map(({ input }) => asRecord(input[0]?.read()));
  return newest ? [newest, ...asked] : asked;
}

/** The hazard of taking up an execution whose key has had a newer one, where the newest is meant to win. */
export function supersededBy(execution: Execution, keeperRuns: readonly RunHistory[]): Hazard[] {
  const {
    id,
    runs: [first],
  } = execution;
  const own = beganOf(execution);
  const startedAt = first?.memo?.before?.startedAt ?? first?.start?.time ?? 0;
  const newer = keeperRuns
    .flatMap(claimsIn)
    .filter(({ workflowId, ancestors = [] }) => workflowId !== id && !ancestors.includes(id))
    .filter(({ onFull, began, arrivedAt = 0 }) =>
      own && began ? beganLater(began, own) : onFull !== 'queue' && onFull !== 'skip' && arrivedAt > startedAt,
    )
    // The last to ask may itself have been skipped, so the one to name is the last to begin.
    .reduce<Partial<Claim> | undefined>(
      (last, claim) => (last?.began && claim.began && beganLater(last.began, claim.began) ? last : claim),
      undefined,
    );
  if (!newer) return [];
  const message = `The execution "${truncate(newer.workflowId ?? '', 120)}" began later with the same concurrency key. This older one would run after it, and may overwrite its work.`;
  return [{ code: 'superseded', message }];
}
