import { workflowInfo } from '@temporalio/workflow';
import type { Definition } from '../definition/schema.js';
import { own } from '../json.js';
import { enclosingPaths } from '../label.js';
import { Journal } from '../recorder/journal.js';
import type { RunMemo } from '../names.js';
import { webUrl } from '../web-url.js';
import { HandoverGate } from './handover-gate.js';
import type { State } from './state.js';

/** One run of an interpreted execution. */
export class Run {
  readonly journal: Journal;
  readonly startedAt: number;
  /** What every expression sees. */
  readonly globals: Readonly<Record<string, unknown>>;
  readonly gate: HandoverGate;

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
    this.gate = new HandoverGate(plan.maxEvents);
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

  /** What the idempotency key of one call of a step is derived from. */
  key(path: string, slot: string): string {
    const renewed = this.state.resume?.renewed;
    const renewal = renewed ? Math.max(...enclosingPaths(path).map((enclosing) => own(renewed, enclosing) ?? 0)) : 0;
    return `${this.state.seed}/${path}#${slot}${renewal > 0 ? `@${renewal}` : ''}`;
  }
}
