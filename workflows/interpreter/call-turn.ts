/**
 * The gate stands before a step, and two things fill a history behind it: the attempts of steps that go on failing, and
 * large inputs of many steps that passed it at one moment. So a call can be left to the next run too.
 */
import { patched } from '@temporalio/workflow';
import { PATCHES } from '../../core/names.js';
import type { ActiveNode } from './environment.js';

/** History shows a command only once it is sent, so no more than this may be on its way. */
const MOST_QUEUED_BYTES = 6_000_000;

const isBacklogged = ({ env }: ActiveNode): boolean => env.run.journal.queuedBytes > MOST_QUEUED_BYTES;

/** Whether a step must `waitToCall` first. If not, it must make its call with no `await` in between. */
export function mustWaitToCall(active: ActiveNode): boolean {
  const { env, open } = active;
  const { gate } = env.run;
  const isLateRetry = (open.current?.attempt ?? 1) > 1 && gate.isFull;
  const mustWait = env.mode.kind === 'main' && (isLateRetry || isBacklogged(active)) && patched(PATCHES.heldCalls);
  if (mustWait || env.run.journal.isTaskSpent) return true;
  gate.hasCalled = true;
  return false;
}

/** Throws UnwindToContinueAsNew when the call is left to the next run. */
export function waitToCall(active: ActiveNode): Promise<void> {
  const { gate, journal } = active.env.run;
  return journal.isTaskSpent ? journal.nextTask() : gate.holdBack(() => !isBacklogged(active));
}
