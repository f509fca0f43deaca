/** The diagnosis that a caller gets: the rules' verdict, with what only a worker or a search can add. */
import { isClockUnknown } from '../../../project/temporal/server-clock.js';
import type { WorkerAnswer } from '../../temporal/messages.js';
import { isFault, type Facts, type Finding, type Warning } from '../../trail/diagnosis/diagnosis.js';
import { examine } from '../../trail/diagnosis/index.js';
import { overdue } from '../../trail/diagnosis/overdue-rule.js';
import { replayFails } from '../../trail/diagnosis/task-rules.js';
import type { Execution } from '../../trail/execution.js';
import type { RetryClients } from '../retry.js';
import { withChildEndings } from './child-endings.js';
import { childStatesOf } from './children.js';
import { Diagnoser, type DiagnosisClients, type Verdict } from './diagnoser.js';
import { whatIsLeftBehind } from './left-behind.js';
import { similarNamesFor } from './similar-names.js';
import { withPlannedOffers } from './offers.js';
import { withRollbackCaution } from './rollback.js';
import { slotStandingOf } from './slot-standing.js';
import { childrenMayHaveUndos } from './child-undos.js';

export type ExplainClients = DiagnosisClients & RetryClients;

export interface Explanation {
  /** The execution at fault, which may be a descendant of the one that was asked about. */
  readonly executionId: string;
  readonly finding: Finding;
  /** Those of the execution that was asked about, and of the one at fault. */
  readonly warnings?: readonly { readonly executionId: string; readonly finding: Warning }[];
}

const OWN_CLOCK = "Temporal's time could not be read, so ages are by this machine's clock.";

const isWaiting = ({ code }: Finding): boolean => code === 'WAITING_FOR_INPUT' || code === 'WAITING_FOR_TIMER';

/**
 * Lists the run's signal and update handlers. Their arguments and meaning are unknown, so they are never offered as
 * next actions.
 */
function withHandlers(finding: Finding, answer: WorkerAnswer): Finding {
  const evidence = finding.evidence ?? [];
  if (answer.kind === 'error') {
    const unknown =
      finding.code === 'WAITING_FOR_INPUT' &&
      'No worker answered in time, so the signals and updates that it accepts are not known.';
    return { ...finding, evidence: [unknown, ...evidence] };
  }
  const { signals, updates } = answer;
  const accepted = [
    signals.length > 0 && `the signals ${signals.join(', ')}`,
    updates.length > 0 && `the updates ${updates.join(', ')}`,
  ]
    .filter(Boolean)
    .join(' and ');
  if (accepted === '')
    return { ...finding, evidence: [...evidence, 'Its worker lists no handler for a signal or an update.'] };
  const caution = "Those may be meant for other workflows or programs. Send one only if you know the workflow's code.";
  return { ...finding, summary: `${finding.summary} It accepts ${accepted}.`, evidence: [...evidence, caution] };
}

/** The fault that a worker's failure to replay a run shows, if it shows one. */
export async function replayFault(
  clients: DiagnosisClients,
  facts: Facts,
  answer: WorkerAnswer,
): Promise<Finding | undefined> {
  if (answer.kind !== 'error') return undefined;
  const children = await childStatesOf(clients.executions, [facts.execution.run]);
  const withError = { ...facts, ...children, replayError: answer.message };
  return replayFails(withError) && examine(withError);
}

/** A YAML run needs no query: it always replays, and its history says what it waits for. */
export const canBeQueried = ({ close, task, run }: Execution): boolean =>
  !close && !task && !run.isInterpreted && run.resetPoints.length > 0;

async function refine(clients: ExplainClients, verdict: Verdict, isThorough: boolean): Promise<Finding> {
  const { execution, finding, facts } = verdict;
  if (finding.code === 'OVERDUE') {
    // A worker may know why it is late.
    const withoutExpectation = { ...facts, expected: undefined };
    const refined = await refine(
      clients,
      { ...verdict, facts: withoutExpectation, finding: examine(withoutExpectation) },
      isThorough,
    );
    return isFault(refined.code) ? refined : (overdue(facts, refined) ?? finding);
  }
  if (isFault(finding.code)) {
    const similarNames = await similarNamesFor(clients, execution, finding);
    return similarNames.length > 0 ? examine({ ...facts, similarNames }) : finding;
  }
  if (finding.code === 'WAITING_FOR_SLOT') return examine({ ...facts, ...(await slotStandingOf(clients, execution)) });
  if (!canBeQueried(execution) || !(isWaiting(finding) || isThorough)) return finding;
  const answer = await clients.messages.askAbout(execution);
  // An approval says for itself what it waits for.
  const needsHandlers = isWaiting(finding) && finding.step?.type !== 'approval';
  return (await replayFault(clients, facts, answer)) ?? (needsHandlers ? withHandlers(finding, answer) : finding);
}

async function withOffers(clients: ExplainClients, target: Execution, finding: Finding): Promise<Finding> {
  return withRollbackCaution(clients.visibility, target, await withPlannedOffers(clients, target, finding));
}

/**
 * @param isThorough Also has a worker replay a run that is busy, or that waits for a child. Waits skip this, since they
 * are called repeatedly.
 */
export async function explain(
  clients: ExplainClients,
  execution: Execution,
  isThorough: boolean,
): Promise<Explanation> {
  const diagnoser = new Diagnoser(clients);
  const verdict = await diagnoser.find(execution);
  // A closed execution is retried as a whole, whichever child was at fault.
  const target = execution.close ? execution : verdict.execution;
  const refined = await withChildEndings(
    clients.executions,
    verdict.execution,
    await refine(clients, verdict, isThorough),
  );
  const finding = await withOffers(clients, target, refined);
  if (isThorough && verdict.execution.id !== execution.id && !isFault(finding.code) && canBeQueried(execution)) {
    const { facts } = await diagnoser.find(execution, false);
    const own = await replayFault(clients, facts, await clients.messages.askAbout(execution));
    if (own) return { executionId: execution.id, finding: await withOffers(clients, execution, own) };
  }
  const remainingEffects = [
    ...(finding.remainingEffects ?? []),
    ...(execution.close ? await whatIsLeftBehind(clients, execution) : []),
  ];
  return {
    executionId: verdict.execution.id,
    finding: {
      ...finding,
      remainingEffects,
      evidence: [...verdict.route, !execution.close && isClockUnknown() && OWN_CLOCK, ...(finding.evidence ?? [])],
    },
  };
}

/** The diagnosis that follows a wait. A completed execution has one only if a child's undo failed. */
export async function explainIfNotSuccessful(
  clients: ExplainClients,
  execution: Execution,
): Promise<Explanation | undefined> {
  if (execution.status === 'COMPLETED' && !childrenMayHaveUndos(execution)) return undefined;
  const explanation = await explain(clients, execution, false);
  return explanation.finding.code === 'COMPLETED' ? undefined : explanation;
}
