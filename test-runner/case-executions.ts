import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { WorkflowInfo } from '@temporalio/workflow';
import type { Temporal } from '../mcp-adapter/temporal/connect.js';
import type { Execution } from '../mcp-adapter/trail/execution.js';
import type { AwaitedChild, RunReport } from '../workflows/testing/protocol.js';

/** A run that fails its workflow task or is ended from outside sends no report, so Temporal is asked this often. */
const CHECK_EVERY_MS = 250;
/** The time between two checks of runs that are about to be idle. */
const RECHECK_MS = 5;

/** An execution of a case, as its latest run last reported. */
export interface Member {
  readonly executionId: string;
  readonly firstRunId: string;
  readonly runId: string;
  readonly report: RunReport;
}

export interface OpenMember extends Member {
  readonly execution: Execution;
}

export interface Snapshot {
  readonly open: readonly OpenMember[];
  /** Whether nothing more will happen until time passes or an answer comes. */
  readonly isIdle: boolean;
}

/** The flow under test and all that it has started. */
export class CaseExecutions {
  /** By first run id, in the order in which they began. A step that is tried again gives its child's id to another. */
  readonly #members = new Map<string, Member>();
  readonly #open = new Map<string, Member>();
  /** The keepers of their concurrency keys. */
  readonly #keepers = new Map<string, RunReport>();
  readonly #events = new EventEmitter();
  #reports = 0;

  constructor(private readonly temporal: Pick<Temporal, 'executions' | 'messages'>) {}

  get members(): Member[] {
    return [...this.#members.values()];
  }

  /** The ids of the executions that have not been seen to close. */
  get openIds(): string[] {
    return [...this.#open.keys(), ...this.#keepers.keys()];
  }

  record({ workflowId, firstExecutionRunId, runId }: WorkflowInfo, report: RunReport): void {
    if (report.caseId === undefined) {
      this.#keepers.set(workflowId, report);
    } else {
      const member = { executionId: workflowId, firstRunId: firstExecutionRunId, runId, report };
      this.#members.set(firstExecutionRunId, member);
      this.#open.set(workflowId, member);
    }
    this.#reports++;
    if (!this.#isAnyBusy()) this.#events.emit('idle');
  }

  /**
   * Reports say what each run waits for, and Temporal says whether that has arrived since. The two are consistent only
   * if no report came while Temporal was being asked.
   */
  async snapshot(): Promise<Snapshot> {
    if (this.#isAnyBusy())
      await once(this.#events, 'idle', { signal: AbortSignal.timeout(CHECK_EVERY_MS) }).catch(() => undefined);
    await delay(RECHECK_MS);

    const reportsBefore = this.#reports;
    let open = await this.#loadOpen();
    const queued = open.filter(({ execution }) => execution.awaitedSlot);
    const holders = await Promise.all(queued.map((member) => this.#holdersAhead(member)));
    // A keeper may have cancelled a run before it answered.
    if (queued.length > 0) open = await this.#loadOpen();
    // A keeper takes some real seconds to notice a holder that has timed out.
    const areHeldUp = holders.every((ids) => ids.length > 0 && ids.every((id) => this.#open.has(id)));
    const isUnchanged = this.#reports === reportsBefore;
    return {
      open,
      isIdle: isUnchanged && areHeldUp && !this.#isAnyBusy() && open.every((each) => this.#rests(each)),
    };
  }

  #isAnyBusy(): boolean {
    const reports = [...this.#open.values()].map(({ report }) => report);
    return [...reports, ...this.#keepers.values()].some(({ isBusy }) => isBusy);
  }

  async #loadOpen(): Promise<OpenMember[]> {
    const loaded = await Promise.all(
      [...this.#open.values()].map(async (member) => {
        const execution = await this.temporal.executions.load({ executionId: member.executionId });
        const hasReportedSince = this.#open.get(member.executionId) !== member;
        if (execution.close && !hasReportedSince) this.#open.delete(member.executionId);
        return { ...member, execution };
      }),
    );
    return loaded.filter(({ execution }) => !execution.close);
  }

  /** The holders that the run waits behind. None when the keeper's answer is on its way. */
  async #holdersAhead({ executionId, firstRunId, execution }: OpenMember): Promise<readonly string[]> {
    const keeperId = execution.awaitedSlot?.keeperId ?? '';
    const standing = await this.temporal.messages.askKeeper(keeperId, { workflowId: executionId, firstRunId });
    return typeof standing === 'string' || !standing.place ? [] : standing.holders;
  }

  #rests({ runId, report, execution }: OpenMember): boolean {
    // A child that is not open is about to start, or its end is on its way. So is a cancellation that it has not seen.
    const isSettled = ({ executionId, isCancelled }: AwaitedChild): boolean => {
      const child = this.#open.get(executionId);
      return child !== undefined && (child.report.isCancelled || !isCancelled);
    };
    return execution.run.runId === runId && !execution.task && report.children.every(isSettled);
  }
}
