/** The calls to Temporal that a debounced run makes. All are local activities. */
import { Context } from '@temporalio/activity';
import type { Start } from '../core/debounce-start.js';
import { CLOSE_DEBOUNCE, JOIN_DEBOUNCE, RESEND_SIGNALS, type DebounceSettings } from '../core/debounce.js';
import { DebounceKey } from '../project/temporal/debounce.js';
import { signalOnce } from '../project/temporal/signal-once.js';
import type { Signal } from '../workflows/resume-format.js';
import { thisRun } from './lineage.js';

function keyOf({ key, periodMs, maxMs }: DebounceSettings): DebounceKey {
  const { client, info } = Context.current();
  return new DebounceKey(client, info.taskQueue, info.workflowType ?? '', { key, periodMs, maxMs });
}

/** Returns the id of the execution that will do the work, which is the caller's own if none was waiting. */
async function join(terms: DebounceSettings, start: Start): Promise<string> {
  const { workflowId: executionId, runId } = thisRun();
  const options = { own: { executionId, runId }, mayRepeat: true };
  return (await keyOf(terms).join({ ...start, isHandedOver: true }, options)).executionId;
}

async function resend(signals: readonly Signal[]): Promise<void> {
  const { workflowId, runId } = thisRun();
  const handle = Context.current().client.workflow.getHandle(workflowId, runId);
  for (const [index, { name, payload }] of signals.entries())
    await signalOnce(handle, name, payload, `${runId} ${index}`);
}

export const debounceActivities = {
  [JOIN_DEBOUNCE]: join,
  [CLOSE_DEBOUNCE]: (terms: DebounceSettings): Promise<void> => keyOf(terms).close(thisRun().workflowId),
  [RESEND_SIGNALS]: resend,
};
