import { asInteger, asRecord, asText } from '../../core/loose.js';
import { ASK_FOR_SLOT, SLOT_ANSWER, type SlotTicket } from '../../core/slots.js';
import type { Operation, RunHistory } from './run-history.js';

/** A run's request for a concurrency slot. Its ticket cannot be read from encrypted payloads. */
export interface SlotRequest extends Partial<SlotTicket> {
  readonly askedAt: number;
  readonly eventId: number;
}

export const isSlotRequest = ({ type, name }: Operation): boolean => type === 'local_activity' && name === ASK_FOR_SLOT;

/** Whether the run asked for a slot, or has one from the run before it. */
export function usesSlot({ memo, slotMessages }: RunHistory): boolean {
  return memo?.slot !== undefined || slotMessages.some(isSlotRequest);
}

/** The run's last request, unless it has been answered. A run that was reset asks again. */
export function unansweredSlotRequest({ slotMessages }: RunHistory): SlotRequest | undefined {
  const request = slotMessages.findLast(isSlotRequest);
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
