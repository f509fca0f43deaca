/** Whether a newer execution has had the same concurrency key. */
import { truncate } from '../../core/json.js';
import { asRecord, asText } from '../../core/loose.js';
import {
  ASK_FOR_SLOT,
  beganLater,
  type LineageStartTimes,
  type Claim,
  type KeeperMemory,
  type SlotTicket,
} from '../../core/slots.js';
import type { Execution } from './execution.js';
import type { Hazard } from './rework.js';
import type { RunHistory } from './run-history.js';
import { isSlotRequest } from './slot-request.js';

function lastTicketOf({ memo, slotMessages }: RunHistory): Partial<SlotTicket> | undefined {
  const request = slotMessages.findLast(isSlotRequest);
  return request ? asRecord(request.end?.output?.[0]?.read()) : memo?.slot;
}

/**
 * The start times by which `onFull: latest` orders the execution. Undefined if it has not asked for a slot in that
 * mode.
 */
export function beganOf({ run }: Execution): LineageStartTimes | undefined {
  return lastTicketOf(run)?.began;
}

/** The keeper of the execution's concurrency key, if it has one. */
export function keeperIdOf({ run }: Execution): string | undefined {
  return asText(lastTicketOf(run)?.keeperId);
}

/** The newest holder that a keeper's run was started with, and then the requests that it received. */
function claimsIn({ start, slotMessages }: RunHistory): Partial<Claim>[] {
  const { newest } = asRecord(start?.input[0]?.read()) as KeeperMemory;
  const asked = slotMessages.filter(({ name }) => name === ASK_FOR_SLOT).map(({ input }) => asRecord(input[0]?.read()));
  return newest ? [newest, ...asked] : asked;
}

/** The hazard of retrying an execution after a newer one with the same key, where the newest is meant to win. */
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
