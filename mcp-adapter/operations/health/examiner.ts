/** Judges one listed run for as little as it can: as a rule, a healthy one costs a Describe. It may be kept for any length of time. */
import { hasCode } from '../../../core/errors.js';
import type { SizedRun } from '../../temporal/executions.js';
import type { RunInfo } from '../../temporal/run-info.js';
import { isFault, type Facts } from '../../trail/diagnosis/diagnosis.js';
import { examine } from '../../trail/diagnosis/index.js';
import { queuesToDescribe } from '../../trail/diagnosis/worker-rules.js';
import type { Execution } from '../../trail/execution.js';
import { sketchOf } from '../../trail/sketch.js';
import { Diagnoser, type DiagnosisClients } from '../diagnosis/diagnoser.js';
import { dependsOnOthers } from '../diagnosis/facts.js';
import { withRecentRuns } from '../diagnosis/recent-runs.js';
import type { GroupKey } from './group-id.js';
import { recordOf, type RunRecord, type Judgement } from './record.js';
import { Replays, type ReplayChoice } from './replays.js';
import { Samples } from './samples.js';
import { endedHarmlessly, hasWorked, looksTroubled, mayHaveOpenChildren } from './signs.js';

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
  needsSecondLook({ row, unchecked }: RunRecord): boolean {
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
    const isHarmless = await endedHarmlessly(this.clients.executions, run, this.#entersOpenChildren);
    return isHarmless ? { status: run.closedAs } : this.#judgeByHistory(run);
  }

  async #judgeOpen(run: SizedRun, readsHistory: boolean): Promise<Judgement> {
    const facts = await this.#diagnoser.facts.about(sketchOf(run));
    const judgement = await this.#judgeAsFarAsNeeded(run, facts, readsHistory);
    const unchecked = [...(judgement.unchecked ?? [])];
    if (this.#lacksAQueue(run, facts)) unchecked.push('UNREADABLE');
    if (run.pending.nexus.size > 0 && !judgement.fault) unchecked.push('OTHER_NAMESPACE');
    return { ...judgement, unchecked, historyLength: run.historyLength };
  }

  /** By its history if Describe shows trouble or the history is wanted anyway, and otherwise by Describe alone. */
  async #judgeAsFarAsNeeded(run: SizedRun, facts: Facts, readsHistory: boolean): Promise<Judgement> {
    const warnings = await this.#diagnoser.warningsFrom(facts);
    const isSuspect =
      looksTroubled(run) ||
      isFault(examine(facts).code) ||
      // Only the history can say which step a warning is about.
      warnings.some(({ finding }) => finding.step) ||
      (await this.#diagnoser.facts.mayBeLate(facts, run));
    if (isSuspect) return this.#judgeByHistory(run);

    const isWanted = this.#entersChildrenOf(run) || (hasWorked(run) && (readsHistory || this.#wantsHistory(run)));
    if (!isWanted)
      return { status: facts.execution.status, warnings, unchecked: hasWorked(run) ? ['HISTORY_NOT_READ'] : [] };

    const judgement = await this.#judgeByHistory(run);
    const known = warnings.map(({ finding }) => finding.code);
    const hasNewWarning = judgement.warnings?.some(({ finding }) => !known.includes(finding.code));
    if (judgement.fault ?? hasNewWarning) this.#samples.noteTrouble(run);
    return judgement;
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
  #wantsHistory(run: SizedRun): boolean {
    const isFree = this.clients.histories.isCached(run.executionId, run.runId, run.historyLength);
    return isFree || this.#replays.isSuspect(run) || this.#samples.take(run);
  }

  async #judgeByHistory(run: SizedRun): Promise<Judgement> {
    const { executions } = this.clients;
    const execution = await withRecentRuns(executions, await executions.loadDescribed(run));
    this.#samples.noteHistory(run, execution.run);
    if (!execution.close && dependsOnOthers(execution)) this.#samples.noteTrouble(run);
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
