/**
 * Tells apart the executions that have had one id. Temporal lists runs, and a row does not say whether its run went on
 * from the one before it (by continue-as-new, a retry, a reset or a resume) or was started anew under the same id.
 */
import { unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import type { Temporal } from '../temporal/connect.js';
import { allOf, equals, notClosedAs, timeBound } from '../temporal/query.js';
import { memoOf, type DescribedRun, type RunInfo } from '../temporal/run-info.js';
import type { Started } from '../trail/events.js';

const MAX_LATER_RUNS = 5000;

export interface LastRun {
  readonly info: DescribedRun;
  /** Whether the id has a later run, so that the id alone does not name this one. */
  readonly hasLaterRun: boolean;
}

/** For one pass through a list. An id with one run costs no call. */
export class ReusedIds {
  /** By id: the last run for which `isNew` was true. */
  readonly #taken = new Map<string, RunInfo>();
  /** By the id of any run of the execution. */
  readonly #beginnings = new Map<string, Promise<number>>();
  readonly #areCrons = new Map<string, Promise<boolean>>();

  constructor(private readonly clients: Pick<Temporal, 'executions' | 'visibility'>) {}

  /**
   * Whether a run belongs to a different execution than those before it in the list, which has an id's latest run
   * first.
   */
  async isNew(listed: RunInfo): Promise<boolean> {
    const later = this.#taken.get(listed.executionId);
    if (later && (await this.#leadsTo(listed, later))) return false;
    this.#taken.set(listed.executionId, listed);
    return true;
  }

  /** The same with fewer calls, for a list that has the last run of each of its executions. */
  async isNewAmongLastRuns(listed: RunInfo): Promise<boolean> {
    return !(listed.closedAs === 'CONTINUED_AS_NEW' && this.#taken.has(listed.executionId)) && this.isNew(listed);
  }

  /** For each run, the last run of its execution, as it is now. Undefined for one that is past retention. */
  async lastRunsOf(runs: readonly RunInfo[]): Promise<(LastRun | undefined)[]> {
    const checked = await mapLimited(runs, async (run) => {
      const latest = await this.#describe(run.executionId);
      const isLatest = latest && (latest.runId === run.runId || (await this.#leadsTo(run, latest)));
      return { run, latest: isLatest ? latest : undefined };
    });
    const laterRuns = await this.#laterRuns(checked.flatMap(({ run, latest }) => (latest ? [] : run)));
    return mapLimited(checked, async ({ run, latest }) => {
      if (latest) return { info: latest, hasLaterRun: false };
      let last = run;
      for (const next of laterRuns) {
        if (next.executionId !== run.executionId || next.startedAt <= run.startedAt) continue;
        if (!(await this.#leadsTo(last, next))) break;
        last = next;
      }
      const info = await this.#describe(last.executionId, last.runId);
      return info && { info, hasLaterRun: true };
    });
  }

  /** The runs since these, under their ids, that could be the last of an execution. The earliest is first. */
  async #laterRuns(runs: readonly RunInfo[]): Promise<RunInfo[]> {
    if (runs.length === 0) return [];
    const query = allOf(
      [...new Set(runs.map(({ executionId }) => equals('WorkflowId', executionId)))].join(' OR '),
      timeBound('StartTime', '>=', Math.min(...runs.map(({ startedAt }) => startedAt))),
      notClosedAs('CONTINUED_AS_NEW'),
    );
    const later: RunInfo[] = [];
    for await (const page of this.clients.visibility.listRuns(query, 1000)) {
      if (later.push(...page) >= MAX_LATER_RUNS) break;
    }
    return later.sort((a, b) => a.startedAt - b.startedAt);
  }

  /** An id has one open run at a time, so all its runs since an execution began are that execution's. */
  async #leadsTo(run: RunInfo, later: RunInfo): Promise<boolean> {
    const beginning = this.#beginnings.get(later.runId) ?? this.#beginningOf(later.executionId, later.runId);
    this.#beginnings.set(later.runId, beginning);
    return run.startedAt >= (await beginning) && !(await this.#isFailedTick(run, later));
  }

  /** When the first run of a run's execution started. 0 if it is past retention, as all runs before it then are. */
  async #beginningOf(executionId: string, runId: string): Promise<number> {
    const info = await this.#describe(executionId, runId);
    if (!info) return 0;
    const { firstRunId = runId } = info;
    const before = firstRunId === runId ? memoOf(info)?.resumedFrom : firstRunId;
    return before === undefined ? info.startedAt : this.#beginningOf(executionId, before);
  }

  /** The next tick of a cron schedule is not a retry of one that failed, though Temporal chains the two. */
  async #isFailedTick(run: RunInfo, { executionId, runId }: RunInfo): Promise<boolean> {
    if (run.closedAs !== 'FAILED' && run.closedAs !== 'TIMED_OUT') return false;
    const { executions } = this.clients;
    const startOf = (id: string): Promise<Started | undefined> =>
      executions.startEventOf({ executionId, runId: id }).catch(unlessNotFound);
    const isCron = this.#areCrons.get(runId) ?? startOf(runId).then((start) => start?.isCron === true);
    this.#areCrons.set(runId, isCron);
    const nextRunId = (await isCron) ? await executions.nextRunId(run).catch(unlessNotFound) : undefined;
    return nextRunId !== undefined && (await startOf(nextRunId))?.isCronTick === true;
  }

  #describe(executionId: string, runId?: string): Promise<DescribedRun | undefined> {
    return this.clients.executions.describe({ executionId, runId }).catch(unlessNotFound);
  }
}
