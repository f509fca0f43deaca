/** Judges one listed run for as little as it can: as a rule, a healthy one costs a Describe. It may be kept for any length of time. */
import { hasCode } from '../../../core/errors.js';
import type { SizedRun } from '../../temporal/executions.js';
import type { RunInfo } from '../../temporal/run-info.js';
import { isFault, type Facts, type WarningCode } from '../../trail/diagnosis/diagnosis.js';
import { examine } from '../../trail/diagnosis/index.js';
import { queuesToDescribe } from '../../trail/diagnosis/worker-rules.js';
import type { Execution } from '../../trail/execution.js';
import { sketchOf } from '../../trail/sketch.js';
import { Diagnoser, type DiagnosisClients, type Verdict } from '../diagnosis/diagnoser.js';
import { dependsOnOthers } from '../diagnosis/facts.js';
import { withRecentRuns } from '../diagnosis/recent-runs.js';
import type { GroupKey } from './group-id.js';
import { recordOf, type RunRecord, type Judgement } from './record.js';
import { Replays, type ReplayChoice } from './replays.js';
import { mayHideBackoff, Samples } from './samples.js';
import { closedWithoutFault, hasCompletedTask, hasSignsOfFault, mayHaveOpenChildren } from './signs.js';

/** One long chain or large family must not hold up all the others. */
const EXAMINE_MS = 12_000;

export interface ExaminerOptions {
  /** Needed only where the children are not themselves among the runs that are examined. */
  readonly entersOpenChildren?: boolean;
  /** Otherwise it samples them. Either way, a history that the process has cached is read again only as far as it has grown. */
  readonly readsAllHistories?: boolean;
  /** Which of the runs whose history is read a worker is asked to replay. A sample by default. */
  readonly replays?: ReplayChoice;
}

/** For finding every member of a group again. */
export function optionsForGroup({ viaParents, needsReplay }: GroupKey): ExaminerOptions {
  return { entersOpenChildren: viaParents, readsAllHistories: true, replays: needsReplay ? 'all' : 'none' };
}

const UNREADABLE: Judgement = { unchecked: ['UNREADABLE'] };

function approvalSinceOf({ openWork }: Execution): number | undefined {
  const times = openWork.flatMap(({ substep }) => (substep?.wait?.for === 'approval' ? substep.startedAt : []));
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Whether a history has shown a fault or a warning that Describe did not. */
function hasNewProblem({ fault, warnings = [] }: Judgement, known: readonly Verdict<WarningCode>[]): boolean {
  const codes = known.map(({ finding }) => finding.code);
  return fault !== undefined || warnings.some(({ finding }) => !codes.includes(finding.code));
}

export class Examiner {
  readonly #diagnoser: Diagnoser;
  readonly #samples = new Samples();
  readonly #replays: Replays;
  readonly #entersOpenChildren: boolean;
  readonly #readsAllHistories: boolean;

  constructor(
    private readonly clients: DiagnosisClients,
    { entersOpenChildren = false, readsAllHistories = false, replays = 'sample' }: ExaminerOptions = {},
  ) {
    this.#diagnoser = new Diagnoser(clients);
    this.#replays = new Replays(clients, this.#diagnoser, replays);
    this.#entersOpenChildren = entersOpenChildren;
    this.#readsAllHistories = readsAllHistories;
  }

  /**
   * Undefined if a later run speaks for the execution, or it is gone.
   *
   * @param readsHistory Reads this run's history even if it is no sample.
   */
  async examine(row: RunInfo, readsHistory?: boolean): Promise<RunRecord | undefined> {
    const judgement = await this.judge(row, readsHistory);
    return judgement && recordOf(this.clients.endpoint.namespace, row, judgement);
  }

  /** Whether a run was passed over as being like others, and its type has since shown that none can stand for it. */
  needsRecheck({ row, unchecked }: RunRecord): boolean {
    if (unchecked.includes('HISTORY_NOT_READ')) return this.#samples.mustRead(row);
    return unchecked.includes('NOT_REPLAYED') && this.#replays.isSuspect(row);
  }

  /** As `examine`, for a caller that needs the executions themselves. */
  async judge(row: RunInfo, readsHistory = this.#readsAllHistories): Promise<Judgement | undefined> {
    const judgement = this.#judge(row, readsHistory).catch((error: unknown) => {
      if (hasCode(error, 'NOT_FOUND')) return undefined;
      if (hasCode(error, 'UNAVAILABLE')) return UNREADABLE;
      throw error;
    });
    // An AbortSignal for each run would add about a twentieth to the work of a scan.
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<Judgement>((resolve) => (timer = setTimeout(resolve, EXAMINE_MS, UNREADABLE)));
    try {
      return await Promise.race([judgement, late]);
    } finally {
      clearTimeout(timer);
    }
  }

  async #judge(row: RunInfo, readsHistory: boolean): Promise<Judgement | undefined> {
    const run = await this.clients.executions.describe({ executionId: row.executionId });
    // An open row whose run has since continued as new is still the only row of its execution.
    if (row.closedAs && run.runId !== row.runId) return undefined;
    if (!run.closedAs) return this.#judgeOpen(run, readsHistory);
    const isHarmless = await closedWithoutFault(this.clients.executions, run, this.#entersOpenChildren);
    return isHarmless ? { status: run.closedAs } : this.#judgeByHistory(run);
  }

  async #judgeOpen(run: SizedRun, readsHistory: boolean): Promise<Judgement> {
    const facts = await this.#diagnoser.facts.about(sketchOf(run));
    const warnings = await this.#diagnoser.warningsFrom(facts);
    const isSuspect = await this.#isSuspect(run, facts, warnings);
    const judgement: Judgement =
      isSuspect || this.#wantsHistory(run, readsHistory)
        ? await this.#judgeByHistory(run)
        : { status: facts.execution.status, warnings, unchecked: hasCompletedTask(run) ? ['HISTORY_NOT_READ'] : [] };
    if (!isSuspect && hasNewProblem(judgement, warnings)) this.#samples.stopSampling(run, 'any');

    const unchecked = [...(judgement.unchecked ?? [])];
    if (this.#lacksAQueue(run, facts)) unchecked.push('UNREADABLE');
    if (!judgement.fault && run.pending.nexus.size > 0) unchecked.push('OTHER_NAMESPACE');
    return { ...judgement, unchecked, historyLength: run.historyLength };
  }

  /** Whether Describe shows trouble, which only the history can confirm, or place in a step. */
  async #isSuspect(run: SizedRun, facts: Facts, warnings: readonly Verdict<WarningCode>[]): Promise<boolean> {
    return (
      hasSignsOfFault(run) ||
      isFault(examine(facts).code) ||
      warnings.some(({ finding }) => finding.step) ||
      this.#diagnoser.facts.mayBeLate(facts, run)
    );
  }

  #entersChildrenOf(run: SizedRun): boolean {
    return this.#entersOpenChildren && mayHaveOpenChildren(run);
  }

  /** Whether a task queue that the verdict rests on could not be described. */
  #lacksAQueue(run: SizedRun, { execution, now, queues }: Facts): boolean {
    const { unreadQueues } = this.#diagnoser.facts;
    return (
      unreadQueues.has(run.taskQueue) ||
      queuesToDescribe(execution, now).some((name) => !queues.has(name)) ||
      (this.#entersChildrenOf(run) && unreadQueues.size > 0)
    );
  }

  /** Whether to read the history of a run in which Describe shows nothing wrong. */
  #wantsHistory(run: SizedRun, readsHistory: boolean): boolean {
    if (this.#entersChildrenOf(run)) return true;
    if (!hasCompletedTask(run)) return false;
    const isFree = this.clients.histories.isCached(run.executionId, run.runId, run.historyLength);
    return readsHistory || isFree || this.#replays.isSuspect(run) || this.#samples.take(run);
  }

  async #judgeByHistory(run: SizedRun): Promise<Judgement> {
    const { executions } = this.clients;
    const execution = await withRecentRuns(executions, await executions.loadDescribed(run));
    if (mayHideBackoff(run, execution.run)) this.#samples.stopSampling(run, 'backoff');
    if (!execution.close && dependsOnOthers(execution)) this.#samples.stopSampling(run, 'any');
    const found = { status: execution.status, approvalSince: approvalSinceOf(execution) };
    const fault = await this.#diagnoser.findFault(execution, this.#entersOpenChildren);
    const warnings = await this.#diagnoser.findWarnings(execution);
    if (fault || execution.close) return { ...found, fault, warnings };

    const replayed = await this.#replays.check(run, execution);
    if (typeof replayed === 'object') return { ...found, fault: replayed, warnings };
    const encrypted = execution.run.isEncrypted ? 'ENCRYPTED' : undefined;
    return { ...found, warnings, unchecked: ([replayed, encrypted] as const).filter((reason) => reason !== undefined) };
  }
}
