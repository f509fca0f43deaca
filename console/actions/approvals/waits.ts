import type { Client } from 'steptrail/client';
import type { Wait } from '../../data/replies.js';

export const isApproval = ({ signal }: Wait): boolean => signal === null;

/** Another question at the same step gets a new card, so that nothing typed for the old one answers it. */
export function approvalKey({ executionId, ordinal, path, questionId }: Wait): string {
  return JSON.stringify([executionId, ordinal, path, questionId]);
}

/** Whether these are all of the `count` waits of a run, each with its whole message. */
export function areComplete(waits: readonly Wait[], count = waits.length): boolean {
  return waits.length >= count && !waits.some(({ isCut }) => isCut);
}

/** The waits of a run and of its children, each with its complete message. */
export async function readAllWaits(call: Client['call'], executionId: string): Promise<Wait[]> {
  const waits: Wait[] = [];
  for (;;) {
    const page = await call('workflow_status', { executionId, waitsFrom: waits.length });
    waits.push(...page.waiting_for);
    if (page.waiting_for.length === 0 || waits.length >= page.waiting_count) return waits;
  }
}
