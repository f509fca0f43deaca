import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import type { WorkflowInfo } from '@temporalio/workflow';
import type { Host } from '../activities/built-in.js';
import { formatDuration } from '../core/duration.js';
import { unlessNotFound } from '../core/errors.js';
import { mapLimited } from '../core/map-limited.js';
import { MEMO_KEY, type RunMemo } from '../core/names.js';
import type { Temporal } from '../mcp-adapter/temporal/connect.js';
import type { Execution } from '../mcp-adapter/trail/execution.js';
import { errorOf } from '../mcp-adapter/trail/failure.js';
import type { Flows } from '../project/flows/index.js';
import type { Problem } from '../workflows/language/definition/problems.js';
import {
  CLOCK_SIGNAL,
  CONTEXT_HEADER,
  type ClockMove,
  type RunReport,
  type TestContext,
} from '../workflows/testing/protocol.js';
import type { RunStart } from './case-start.js';
import { CaseExecutions, type OpenMember } from './case-executions.js';
import { Responder } from './responder.js';
import { Stubs } from './stubs.js';
import type { TestCase } from './test-file.js';

const SCHEDULED_START = { name: 'TemporalScheduledStartTime', type: 'DATETIME' } as const;

/**
 * Runs one case to its end. Whenever all its runs are idle, it answers one of their waits, or else moves their clock to
 * the earliest timer. So timers take no real time, and fire in their real order.
 */
export class CaseDriver {
  readonly executionId: string;
  readonly stubs: Stubs;
  readonly caseExecutions: CaseExecutions;
  readonly responder: Responder;
  readonly #problems: Problem[] = [];
  /** Timers that are due at one time fire in the order in which they were started. */
  readonly #timerOrder = new Map<string, number>();
  #now: number;

  constructor(
    private readonly temporal: Temporal,
    private readonly flows: Flows,
    host: Host,
    private readonly testCase: TestCase,
    private readonly runStart: RunStart,
  ) {
    this.#now = runStart.scheduledAt?.getTime() ?? Date.now();
    this.executionId = `${testCase.flow}-${randomUUID().slice(0, 8)}`;
    this.stubs = new Stubs(testCase, host);
    this.caseExecutions = new CaseExecutions(temporal);
    this.responder = new Responder(temporal, testCase);
  }

  /** Why the case was aborted, if it was. */
  get problems(): Problem[] {
    return [...this.stubs.problems, ...this.responder.problems, ...this.#problems];
  }

  report(info: WorkflowInfo, report: RunReport): void {
    if ((report.caseId ?? this.executionId) !== this.executionId) return;
    for (const call of report.calls) this.stubs.assign(info.runId, call);
    for (const key of report.timers.map(({ id }) => `${info.runId} ${id}`))
      if (!this.#timerOrder.has(key)) this.#timerOrder.set(key, this.#timerOrder.size);
    const isUnknownChild = report.scope !== '' && !this.flows.valid.has(info.workflowType);
    if (isUnknownChild && !this.stubs.answers.entryFor(report.scope) && this.#problems.length === 0) {
      const message = `The child workflow "${info.workflowType}" is not a flow of this project, or does not load. Add "${report.scope}" to \`stubs\`.`;
      this.#problems.push({ at: ['stubs'], isKey: true, message });
    }
    this.caseExecutions.record(info, report);
  }

  /** Ends when the flow has closed, waits for what will never come, or has met a problem. */
  async play(limitMs: number): Promise<void> {
    const deadline = Date.now() + limitMs;
    await this.#start();
    while (this.problems.length === 0) {
      const { open, isIdle } = await this.caseExecutions.snapshot();
      const unreported = await this.#loadUnreported(open);
      const flow = unreported.find(({ id }) => id === this.executionId);
      if (flow?.close) return;

      const broken = [...open.map(({ execution }) => execution), ...unreported].find(
        ({ taskFault }) => taskFault?.failure,
      );
      if (broken?.taskFault?.failure) {
        const { message } = errorOf(broken.taskFault.failure);
        this.#problems.push({
          at: [],
          message: `The code of ${broken.name} threw, which would block the run: ${message}`,
        });
      } else if (Date.now() > deadline) {
        const message = `The run had not ended after ${formatDuration(limitMs)}. If it is only slow, raise --timeout.`;
        this.#problems.push({ at: [], message });
      } else if (isIdle && !flow) {
        const hasMoved = (await this.responder.answerOne(open)) || (await this.#fireNextTimer(open));
        if (!hasMoved) return;
      }
    }
  }

  /**
   * Loads the flow and the awaited children that are not in `open`: they have closed, or have not finished a workflow
   * task.
   */
  async #loadUnreported(open: readonly OpenMember[]): Promise<Execution[]> {
    const awaited = open.flatMap(({ report }) => report.children.map(({ executionId }) => executionId));
    const ids = [this.executionId, ...awaited].filter((id) => !open.some(({ executionId }) => executionId === id));
    const loaded = await mapLimited(ids, (executionId) =>
      this.temporal.executions.load({ executionId }).catch(unlessNotFound),
    );
    return loaded.filter((execution) => execution !== undefined);
  }

  /** Nothing from this case may still be running in the next. */
  async terminateWhatIsOpen(): Promise<void> {
    const ids = new Set([this.executionId, ...this.caseExecutions.openIds]);
    const signature = { identity: 'steptrail test', reason: 'The case has ended.' };
    await Promise.allSettled(
      [...ids].map((id) => this.temporal.messages.stop({ executionId: id }, 'terminate', signature)),
    );
    this.stubs.end();
  }

  /** By name, as a schedule does. The run then sets its own timeout, which the interceptors put on the case's clock. */
  async #start(): Promise<void> {
    const { gateway, endpoint, payloads } = this.temporal;
    const { flow, stubs } = this.testCase;
    const { input, trigger, scheduledAt } = this.runStart;
    const patterns = (areReal: boolean): string[] =>
      stubs.filter(({ values }) => values.includes('real') === areReal).map(({ pattern }) => pattern);
    const context: TestContext = {
      caseId: this.executionId,
      now: this.#now,
      scope: '',
      stubbed: patterns(false),
      real: patterns(true),
    };
    const headers = { [CONTEXT_HEADER]: defaultPayloadConverter.toPayload(context) };
    const client = new Client({
      connection: gateway.connection,
      namespace: endpoint.namespace,
      interceptors: { workflow: [{ startWithDetails: (start, next) => next({ ...start, headers }) }] },
    });
    await gateway.call('The case', () =>
      client.workflow.start(flow, {
        workflowId: this.executionId,
        taskQueue: endpoint.taskQueue,
        args: input === undefined ? [] : [input],
        memo: { [MEMO_KEY]: { format: 1, offloadAbove: payloads.offloadAbove, trigger } satisfies RunMemo },
        typedSearchAttributes: scheduledAt && [{ key: SCHEDULED_START, value: scheduledAt }],
      }),
    );
  }

  /** False when there is none. */
  async #fireNextTimer(runs: readonly OpenMember[]): Promise<boolean> {
    const timers = runs
      .flatMap((run) =>
        run.report.timers.map((timer) => ({
          ...timer,
          run,
          order: this.#timerOrder.get(`${run.runId} ${timer.id}`) ?? 0,
        })),
      )
      .sort((a, b) => a.at - b.at || a.order - b.order);
    const [next] = timers;
    if (!next) return false;
    // The items of a `forEach` often sleep side by side. They wake together, which saves a round for each.
    const firstApart = timers.findIndex(({ at, run, isPause }) => !isPause || at !== next.at || run !== next.run);
    const due = firstApart === -1 ? timers : timers.slice(0, Math.max(1, firstApart));
    if (next.at > this.#now) {
      const now = (this.#now = next.at);
      // The other runs get the new time first, since the run that wakes may wake them.
      await Promise.all(runs.filter((run) => run !== next.run).map((run) => this.#moveClock(run, { now, fires: [] })));
    }
    await this.#moveClock(next.run, { now: this.#now, fires: due.map(({ id }) => id) });
    return true;
  }

  async #moveClock({ executionId }: OpenMember, move: ClockMove): Promise<void> {
    const { executions, messages } = this.temporal;
    // A child that outlived its parent may have been terminated since.
    await messages.send(await executions.describe({ executionId }), 'signal', CLOCK_SIGNAL, move).catch(unlessNotFound);
  }
}
