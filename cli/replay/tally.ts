/** Counts the outcomes of replays, by type and build. */
import { truncateLine } from '../../core/text.js';
import { hideCredentialsInText } from '../../mcp-adapter/trail/hide-credentials.js';

export type Outcome =
  | { readonly result: 'passed' }
  | { readonly result: 'failed'; readonly reason: string; readonly failsAlready: boolean }
  | { readonly result: 'unchecked'; readonly reason: string };

export interface RunKind {
  readonly taskQueue: string;
  readonly type: string;
  /** Null when no worker has finished a task of the run, or named its build. */
  readonly build: string | null;
  readonly pinnedTo: string | null;
}

interface Example {
  readonly executionId: string;
  readonly reason: string;
}

export interface ReplayGroup extends RunKind, Record<Outcome['result'], number> {
  /** How many of the failed runs also fail their workflow tasks with the code that runs now. */
  failingAlready: number;
  firstFailed: Example | null;
  firstUnchecked: Example | null;
}

function exampleOf(executionId: string, reason: string): Example {
  return { executionId, reason: truncateLine(hideCredentialsInText(reason), 1000) };
}

export class Tally {
  readonly #groups = new Map<string, ReplayGroup>();

  add(kind: RunKind, executionId: string, outcome: Outcome): void {
    const key = JSON.stringify([kind.taskQueue, kind.type, kind.build, kind.pinnedTo]);
    const group = this.#groups.get(key) ?? {
      ...kind,
      ...{ passed: 0, failed: 0, unchecked: 0, failingAlready: 0, firstFailed: null, firstUnchecked: null },
    };
    this.#groups.set(key, group);
    group[outcome.result]++;
    if (outcome.result === 'unchecked') group.firstUnchecked ??= exampleOf(executionId, outcome.reason);
    if (outcome.result !== 'failed') return;
    group.firstFailed ??= exampleOf(executionId, outcome.reason);
    if (outcome.failsAlready) group.failingAlready++;
  }

  /** The worst first. */
  groups(): ReplayGroup[] {
    return [...this.#groups.values()].sort(
      (a, b) => b.failed - a.failed || b.unchecked - a.unchecked || a.type.localeCompare(b.type),
    );
  }
}
