import { CancellationScope, condition, isCancellation, workflowInfo } from '@temporalio/workflow';
import type { Definition } from '../definition/schema.js';
import { own } from '../json.js';
import { enclosingPaths } from '../label.js';
import { Journal } from '../recorder/journal.js';
import type { RunMemo } from '../names.js';
import { webUrl } from '../web-url.js';
import type { State } from './state.js';

/** Thrown up through every open node when the run is to continue as new. Each leaves its state as it is. */
export class Handover extends Error {}

const HANDOVER_BYTES = 16_000_000;

/** One run of an interpreted execution. */
export class Run {
  readonly journal: Journal;
  readonly startedAt: number;
  /** What every expression sees. */
  readonly globals: Readonly<Record<string, unknown>>;
  /** Whether this run got anywhere. One that has not would hand over for ever. */
  progressed = false;
  #limit: { events: number; bytes: number };

  constructor(
    readonly definition: Definition,
    readonly inputs: unknown,
    readonly state: State,
    readonly memo: RunMemo,
  ) {
    const { workflowId, runId, namespace, startTime } = workflowInfo();
    const { plan, projectId, scheduledAt } = state;
    this.journal = new Journal(memo);
    this.startedAt = memo.before?.startedAt ?? startTime.getTime();
    this.#limit = { events: plan.maxEvents, bytes: HANDOVER_BYTES };
    const url = webUrl(plan.uiUrl, namespace, workflowId, runId);
    const execution = {
      id: workflowId,
      url,
      projectId,
      startedAt: new Date(this.startedAt).toISOString(),
      scheduledAt,
    };
    this.globals = { inputs, vars: plan.vars, execution };
  }

  get mustHandOver(): boolean {
    const { historyLength, historySize } = workflowInfo();
    return this.progressed && (historyLength >= this.#limit.events || historySize >= this.#limit.bytes);
  }

  handOverIfDue(): void {
    if (this.mustHandOver) throw new Handover();
  }

  /** Lets history grow by a quarter before the next try at handing over. */
  postponeHandover(): void {
    const { historyLength, historySize } = workflowInfo();
    this.#limit = {
      events: Math.max(this.#limit.events, historyLength * 1.25),
      bytes: Math.max(this.#limit.bytes, historySize * 1.25),
    };
  }

  /** Runs a wait that can be taken up again in a new run, and gives it up when that is due. */
  readonly pause = async (wait: () => Promise<void>): Promise<void> => {
    const outer = CancellationScope.current();
    const scope = new CancellationScope();
    const cancel = (): void => {
      scope.cancel();
    };
    scope.run(() => condition(() => this.mustHandOver)).then(cancel, () => undefined);
    try {
      await scope.run(wait);
    } catch (error) {
      throw isCancellation(error) && !outer.consideredCancelled ? new Handover() : error;
    } finally {
      cancel();
    }
  };

  /** What the idempotency key of one call of a step is derived from. */
  key(path: string, slot: string): string {
    const renewed = this.state.resume?.renewed;
    const renewal = renewed ? Math.max(...enclosingPaths(path).map((enclosing) => own(renewed, enclosing) ?? 0)) : 0;
    return `${this.state.seed}/${path}#${slot}${renewal > 0 ? `@${renewal}` : ''}`;
  }
}
