/** Judges one listed run for as little as it can: a healthy one costs a Describe, and no history. */
import { hasCode } from '../../../core/errors.js';
import { serverNow } from '../../../project/server-clock.js';
import { finishesBefore, withTimeLimit } from '../../async.js';
import type { SizedRun } from '../../temporal/executions.js';
import { memoOf, type DescribedRun, type RunInfo } from '../../temporal/run-info.js';
import { isFault } from '../../trail/diagnosis/diagnosis.js';
import { examine } from '../../trail/diagnosis/index.js';
import type { Status } from '../../trail/execution.js';
import { sketchOf } from '../../trail/sketch.js';
import { Diagnoser, type DiagnosisClients, type Verdict } from '../diagnosis/diagnoser.js';
import { Samples } from './samples.js';

/** One long chain or large family must not hold up all the others. */
const EXAMINE_MS = 12_000;
/** A workflow task that is renewed for longer than this is held by a local activity. */
const TASK_MS = 5000;

export type Examined =
  /** A later run speaks for the execution, or it is gone. */
  | { readonly kind: 'superseded' }
  | { readonly kind: 'unread' }
  | { readonly kind: 'judged'; readonly status: Status; readonly fault?: Verdict };

/** Signs of a fault that a sketch cannot show. */
function needsHistory({
  isPaused,
  hasRetried,
  wasReset,
  pending,
  runId,
  firstRunId = runId,
  startedAt,
  dueAt = startedAt,
}: DescribedRun): boolean {
  const { task, childCount, nexus, activities } = pending;
  const taskIsTroubled =
    task !== undefined &&
    (task.attempt > 1 || (task.state === 'started' && serverNow() - (task.firstScheduledAt ?? task.since) > TASK_MS));
  // A retry of the whole workflow, and a cron's next run, begin with a wait.
  const mayFollowAFailure = firstRunId !== runId && dueAt > startedAt;
  const mayHaveLostChild = wasReset && childCount > 0;
  const hasQueuedNexus = [...nexus.values()].some(({ isRunning }) => !isRunning);
  // Server 1.27 does not say which queue an activity is on.
  const hasUnknownQueue = [...activities.values()].some(({ taskQueue }) => taskQueue === undefined);
  return (
    isPaused ||
    hasRetried ||
    taskIsTroubled ||
    mayFollowAFailure ||
    mayHaveLostChild ||
    hasQueuedNexus ||
    hasUnknownQueue
  );
}

export class Examiner {
  readonly #diagnoser: Diagnoser;
  readonly #samples: Samples;

  /** @param entersOpenChildren Needed only where the children are not themselves among the runs that are examined. */
  constructor(
    private readonly clients: DiagnosisClients,
    private readonly entersOpenChildren: boolean,
  ) {
    this.#diagnoser = new Diagnoser(clients);
    this.#samples = new Samples(clients.executions);
  }

  get unreadQueues(): readonly string[] {
    return [...this.#diagnoser.facts.unreadQueues];
  }

  async examine(row: RunInfo): Promise<Examined> {
    const examined = this.#examine(row).catch((error: unknown): Examined => {
      if (hasCode(error, 'NOT_FOUND')) return { kind: 'superseded' };
      if (hasCode(error, 'UNAVAILABLE')) return { kind: 'unread' };
      throw error;
    });
    const isInTime = await withTimeLimit(EXAMINE_MS, undefined, (late) => finishesBefore(examined, late));
    return isInTime ? examined : { kind: 'unread' };
  }

  async #examine(row: RunInfo): Promise<Examined> {
    const { executions } = this.clients;
    const described = await executions.describe({ executionId: row.executionId });
    // An open row whose run has since continued as new is still the only row of its execution.
    if (row.closedAs && described.runId !== row.runId) return { kind: 'superseded' };
    const status = await this.#plainStatus(described);
    if (status) return { kind: 'judged', status };
    const execution = await executions.loadDescribed(described);
    return {
      kind: 'judged',
      status: execution.status,
      fault: await this.#diagnoser.findFault(execution, this.entersOpenChildren),
    };
  }

  /** The status of a run whose history need not be read. */
  async #plainStatus(described: SizedRun): Promise<Status | undefined> {
    const { closedAs, hasFailedUndo, marksUndos } = described;
    if (hasFailedUndo) return undefined;
    if (!closedAs) return this.#healthyStatus(described);
    // The memo tells nothing of the undos of children, or of those that failed before a retry.
    const memo = memoOf(described);
    const mayHideUndos = !marksUndos || this.entersOpenChildren || memo?.before !== undefined;
    return memo?.interpreted && closedAs !== 'COMPLETED' && mayHideUndos ? undefined : this.#harmlessEnd(described);
  }

  /** The status of a closed run that is plainly no fault. Temporal's own terminations all speak of a limit. */
  async #harmlessEnd(described: DescribedRun): Promise<Status | undefined> {
    const { closedAs } = described;
    if (closedAs !== 'TERMINATED') return closedAs === 'FAILED' || closedAs === 'TIMED_OUT' ? undefined : closedAs;
    const reason = (await this.clients.executions.closingFailure(described))?.[0]?.message ?? '';
    return /exceed|too ?large|larger than/i.test(reason) ? undefined : closedAs;
  }

  /** The status of an open run, if Describe is enough to tell that it is healthy. */
  async #healthyStatus(described: SizedRun): Promise<Status | undefined> {
    if (needsHistory(described) || (this.entersOpenChildren && described.pending.childCount > 0)) return undefined;
    const sketch = sketchOf(described);
    if (isFault(examine(await this.#diagnoser.facts.about(sketch)).code)) return undefined;
    return (await this.#mayHideRetries(described)) ? undefined : sketch.status;
  }

  async #mayHideRetries(described: SizedRun): Promise<boolean> {
    const { historyLength, marksRetries } = described;
    // A run that no worker has run has no timer, and shows nothing of its type.
    if (historyLength <= 3) return false;
    if (memoOf(described)?.interpreted) return !marksRetries;
    return this.#samples.mayHideRetries(described);
  }
}
