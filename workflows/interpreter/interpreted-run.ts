import { workflowInfo } from '@temporalio/workflow';
import { ownValue } from '../../core/json.js';
import { enclosingPaths, joinPath, type StartTimes, type UndoReport } from '../../core/label.js';
import type { RunMemo } from '../../core/names.js';
import { runConsoleUrl, webUrl } from '../../core/web-url.js';
import { followsCurrentRules } from '../current-rules.js';
import type { Definition } from '../language/definition/schema.js';
import { Journal } from '../recorder/journal.js';
import type { InterpreterState, Trigger } from '../run-state.js';
import { ContinueAsNewGate } from './continue-as-new-gate.js';
import { Lanes } from './lanes.js';

function triggerOf({ trigger, scheduledAt }: InterpreterState): Trigger {
  if (workflowInfo().parent) return 'child';
  return trigger ?? (scheduledAt === null ? 'manual' : 'schedule');
}

/** One run of an interpreted execution. */
export class InterpretedRun {
  readonly journal: Journal;
  readonly startedAt: number;
  readonly consoleUrl: string | null;
  /** What every expression sees. */
  readonly globals: Readonly<Record<string, unknown>>;
  readonly gate: ContinueAsNewGate;
  readonly lanes: Lanes;
  /** By path: what each child said as it ended. `unsafe` is one whose work may be neither done nor undone. */
  readonly childReports = new Map<string, 'safe' | 'unsafe'>();
  #generation: number | undefined;

  constructor(
    readonly definition: Definition,
    readonly inputs: unknown,
    readonly state: InterpreterState,
    readonly memo: RunMemo,
  ) {
    const { workflowId, runId, namespace, startTime } = workflowInfo();
    const { plan, projectId, scheduledAt } = state;
    this.journal = new Journal(memo);
    this.startedAt = memo.before?.startedAt ?? startTime.getTime();
    this.gate = new ContinueAsNewGate(plan.maxEvents, this.journal);
    this.lanes = new Lanes(this.gate);
    // A link to one run would give a call another input, and so another key, in the next.
    const url = webUrl(plan.uiUrl, namespace, workflowId, followsCurrentRules() ? undefined : runId);
    this.consoleUrl = runConsoleUrl(plan.consoleUrl, workflowId);
    const execution = {
      id: workflowId,
      url,
      consoleUrl: this.consoleUrl,
      projectId,
      startedAt: new Date(state.startTimes?.at ?? this.startedAt).toISOString(),
      scheduledAt,
      trigger: triggerOf(state),
      // A call of an earlier release's execution may have sent this whole map, which must not change under it.
      ...(state.keysCoverInput && { environment: plan.environment ?? null }),
    };
    this.globals = { inputs, vars: plan.vars, execution };
  }

  /** Gives new idempotency keys to all calls at or inside these paths. The trail must record the number that it returns. */
  nextGeneration(paths: readonly string[]): number {
    const renewed = (this.state.renewed ??= {});
    const given = (): number[] => [renewed, this.state.resume?.renewed ?? {}].flatMap((each) => Object.values(each));
    this.#generation ??= given().reduce((last, each) => Math.max(last, each), 0);
    this.#generation = followsCurrentRules() ? Math.max(this.#generation + 1, this.journal.steps) : this.journal.steps;
    // The number of steps, which a crash could change, is now in keys.
    if (followsCurrentRules()) this.journal.storeBeforeNextCall();
    for (const path of paths) renewed[path] = this.#generation;
    return this.#generation;
  }

  async renewKeys(path: string): Promise<void> {
    const generation = this.nextGeneration([path]);
    await this.journal.note(0, () => [{ note: 'renewed', path, generation }, `${path}: new idempotency keys`]);
  }

  get startTimesOfChildren(): StartTimes['children'] {
    return (this.state.startTimes ??= { children: {} }).children;
  }

  /** Records the generations that a child has used, under the path of its step. */
  takeUndoReport({ path, renewed, hasFailed, startTimes }: UndoReport): void {
    if (startTimes) this.startTimesOfChildren[path] = startTimes;
    const own = (this.state.renewed ??= {});
    for (const [inner, generation] of Object.entries(renewed)) own[joinPath(path, inner)] = generation;
    this.childReports.set(path, hasFailed ? 'unsafe' : 'safe');
    this.#generation = undefined;
  }

  /**
   * Whether a child at or inside a path must not be started again. The error of a timeout that cancelled it would not
   * say.
   */
  hasUnsafeChildIn(path: string): boolean {
    return [...this.childReports].some(
      ([child, report]) => report === 'unsafe' && enclosingPaths(child).includes(path),
    );
  }

  /** The generations that a child has reported, in the form that it gets them back. */
  generationsInside(path: string): Record<string, number> {
    const all = Object.entries({ ...this.state.resume?.renewed, ...this.state.renewed });
    return Object.fromEntries(
      all.flatMap(([inner, generation]) =>
        inner.startsWith(`${path}/`) ? [[inner.slice(path.length + 1), generation]] : [],
      ),
    );
  }

  /** What the idempotency key of one call of a step is derived from. */
  key(path: string, callName: string): string {
    const { resume, renewed } = this.state;
    const renewalOf = (at: string): number => Math.max(ownValue(resume?.renewed, at) ?? 0, ownValue(renewed, at) ?? 0);
    const renewal = (resume ?? renewed) ? Math.max(...enclosingPaths(path).map(renewalOf)) : 0;
    return `${this.state.seed}/${path}#${callName}${renewal > 0 ? `@${renewal}` : ''}`;
  }
}
