/** Plans each retry and reset that a finding offers, so that the offer says what the call itself would do. */
import { OutageError, SteptrailError, unlessNotFound } from '../../../core/errors.js';
import { truncate } from '../../../core/json.js';
import { enclosingPaths } from '../../../core/label.js';
import type { Executions } from '../../temporal/executions.js';
import { theExecution } from '../../temporal/subjects.js';
import type { Finding } from '../../trail/diagnosis/diagnosis.js';
import type { Remedy, Risk } from '../../trail/diagnosis/remedies.js';
import type { Execution } from '../../trail/execution.js';
import { recordedErrorOf } from '../../trail/failure.js';
import type { Rework } from '../../trail/rework.js';
import { staleOf } from '../../trail/stale.js';
import { reworkText } from '../../trail/words.js';
import { acceptArgument } from '../plan.js';
import { planOpenReset } from '../repair/reset.js';
import { planRetry, type RetryClients } from '../retry.js';
import { keptByLastRetry } from './kept-paths.js';
import { needsApprove, effectsOfStop } from '../approve-scope.js';

/** These leave the rest of a diagnosis room within its 2 KB. */
const HAZARD_BYTES = 500;
const MAX_KEPT_AGAIN = 10;
const NOBODY = { identity: '', reason: '' };

/** A retry with the latest definition is planned with the run's own, since the file has yet to be corrected. */
async function reworkOfOffer(clients: RetryClients, target: Execution, remedy: Remedy): Promise<Rework | undefined> {
  const whole = (): Promise<Execution> => clients.executions.extend(target, { fromStep: 1 });
  if (remedy.kind === 'retry') {
    const { fromStep, repeat, keep } = remedy;
    return planRetry(clients, await whole(), { fromStep, repeat, keep, reason: '' }, { by: '', jobLabels: {} });
  }
  if (remedy.kind !== 'repair' || remedy.repair.action !== 'reset') return undefined;
  const execution = await whole();
  const { step: named } = remedy.repair;
  return planOpenReset(
    clients,
    execution,
    named === undefined ? undefined : execution.step(named),
    { step: named },
    NOBODY,
  );
}

function riskOf(remedy: Remedy, { hazards, repeated, retried, dropped }: Rework): Risk {
  if (hazards.length > 0) return 'needs_decision';
  if (remedy.kind === 'retry' || remedy.risk === 'needs_decision') return remedy.risk;
  // Even a reset that repeats nothing ends the present run, and whoever awaits that run sees it terminated.
  return dropped.length === 0 && repeated.length + retried.length > 0 ? 'repeats_work' : 'loses_work';
}

function withRework(remedy: Remedy, rework: Rework, executionId: string): Remedy {
  const { hazards } = rework;
  const told = hazards.map(({ message }) => truncate(message, HAZARD_BYTES / hazards.length));
  const consequences =
    hazards.length > 0
      ? `${told.join(' ')} Only if a person agrees to that, add ${acceptArgument(hazards)}.`
      : reworkText(rework, executionId);
  return { ...remedy, risk: riskOf(remedy, rework), reason: `${remedy.reason} ${consequences}` };
}

/** Whether this run is a retry that failed with the same error as the run before it. */
async function failedAsBefore(executions: Executions, { id, runs, run, close, failure }: Execution): Promise<boolean> {
  const runId = run.reset?.baseRunId ?? runs.findLast(({ memo }) => memo?.resumedFrom)?.memo?.resumedFrom;
  if (runId === undefined || close?.status !== 'FAILED' || !failure) return false;
  const before = await executions.closingFailure({ executionId: id, runId }).catch(unlessNotFound);
  return before !== undefined && recordedErrorOf(before).message === recordedErrorOf(failure).message;
}

/** If a retry has just failed in the same way, suggests reading the failure before retrying again. */
function withRetryLast<Code>(finding: Finding<Code>): Finding<Code> {
  const { remedies = [], evidence = [] } = finding;
  const isRetry = ({ kind }: Remedy): number => Number(kind === 'retry');
  return {
    ...finding,
    evidence: ['It was retried, and failed with the same error: the cause is not fixed yet.', ...evidence],
    remedies: remedies.toSorted((a, b) => isRetry(a) - isRetry(b)),
  };
}

/**
 * Repeats the last retry's `keep`, which applies to one retry only. Otherwise two stale writes would stop the run in
 * turn.
 */
async function withEarlierKeeps(
  clients: RetryClients,
  target: Execution,
  { code, remedies = [] }: Finding<string>,
): Promise<readonly Remedy[]> {
  // To keep a step whose undo got halfway needs a new decision.
  if (!staleOf(target) || code === 'UNDO_FAILED') return remedies;
  const kept = await keptByLastRetry(clients.decoder, await clients.executions.extend(target, { fromStep: 1 }));
  return remedies.map((remedy) => {
    if (remedy.kind !== 'retry') return remedy;
    const named = [...(remedy.repeat ?? []), ...(remedy.keep ?? [])];
    const again = kept.filter((path) => !enclosingPaths(path).some((enclosing) => named.includes(enclosing)));
    if (again.length > MAX_KEPT_AGAIN)
      return { ...remedy, reason: `${remedy.reason} Also name in keep the paths that the last retry kept.` };
    const reason = `${remedy.reason} It also keeps the paths that the last retry kept.`;
    return again.length === 0 ? remedy : { ...remedy, keep: [...again, ...(remedy.keep ?? [])], reason };
  });
}

/** An offer that would be refused is taken out, and the refusal is given in its place. */
export async function withPlannedOffers<Code extends string>(
  clients: RetryClients,
  target: Execution,
  finding: Finding<Code>,
): Promise<Finding<Code>> {
  const remedies: Remedy[] = [];
  let { retryCaveat } = finding;
  for (const remedy of await withEarlierKeeps(clients, target, finding)) {
    try {
      const rework = await reworkOfOffer(clients, target, remedy);
      const offer = rework ? withRework(remedy, rework, target.id) : remedy;
      const act = remedy.kind === 'stop' ? effectsOfStop(target) : { ...rework, decidesOutcome: remedy.decidesOutcome };
      remedies.push({ ...offer, needsApprove: await needsApprove(clients, target, act) });
    } catch (error) {
      if (!(error instanceof SteptrailError) || error instanceof OutageError) throw error;
      const subject = theExecution(target.id);
      retryCaveat = error.message
        .replace(`${subject} was not changed`, 'It cannot be retried or reset')
        .replace(subject, 'It');
    }
  }
  const planned = { ...finding, remedies, retryCaveat };
  return (await failedAsBefore(clients.executions, target)) ? withRetryLast(planned) : planned;
}
