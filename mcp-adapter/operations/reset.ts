/** The plan of a reset, for the retry of a closed workflow and the repair of an open one. */
import { SteptrailError } from '../../core/errors.js';
import { ACCEPTS_SUPERSEDED } from '../../core/slots.js';
import type { Temporal } from '../temporal/connect.js';
import type { Signature } from '../temporal/repairs.js';
import { theExecution } from '../temporal/subjects.js';
import type { Execution } from '../trail/execution.js';
import { repeatsEffects, type ResetPlan } from '../trail/reset-plan.js';
import type { Step } from '../trail/step.js';
import { reworkText, stepTitle } from '../trail/words.js';
import { assertNoAncestorApproval } from './ancestor-approval.js';
import { reworkOfNewRun, type Plan } from './plan.js';

export function refusedReset(
  executionId: string,
  why: string,
  earlier: Step | undefined,
  argument: string,
): SteptrailError {
  const instead = earlier ? ` Give ${argument} ${earlier.ordinal} to go back to before ${stepTitle(earlier)}.` : '';
  return new SteptrailError('INVALID_INPUT', `${theExecution(executionId)} was not changed: ${why}.${instead}`);
}

/**
 * `apply` gives the new run's id.
 *
 * @param namedFrom The step that the caller gave, if any.
 */
export async function planOfReset(
  clients: Pick<Temporal, 'decoder' | 'endpoint' | 'executions' | 'launcher'>,
  execution: Execution,
  reset: ResetPlan,
  namedFrom: number | undefined,
  signature: Signature,
): Promise<Plan<string>> {
  if (repeatsEffects(reset)) await assertNoAncestorApproval(clients, execution);
  const rework = await reworkOfNewRun(clients.executions, execution, reset, namedFrom);
  const base = { executionId: execution.id, runId: reset.run.runId ?? '' };
  // A plan is applied only once its hazards are accepted. Without this mark, `onFull: latest` would skip the new run.
  const isSuperseded = rework.hazards.some(({ code }) => code === 'superseded');
  const reason = signature.reason + (isSuperseded ? ACCEPTS_SUPERSEDED : '');
  return {
    ...rework,
    effect: reworkText(rework, execution.id),
    apply: () => clients.launcher.reset(base, reset, { ...signature, reason }),
  };
}
