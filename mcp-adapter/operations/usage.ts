/** Token totals that include child workflows. A run's own history and memo count only what it used itself. */
import { LRUCache } from 'lru-cache';
import { unlessNotFound } from '../../core/errors.js';
import { shortenedIdPrefix } from '../../core/ids.js';
import { mapLimited } from '../../core/map-limited.js';
import { addUsage, UNREPORTED_USAGE, type TokenUsage } from '../../core/usage.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { Temporal } from '../temporal/connect.js';
import type { Executions } from '../temporal/executions.js';
import { equals } from '../temporal/query.js';
import { memoOf } from '../temporal/run-info.js';
import type { Visibility } from '../temporal/visibility.js';
import type { Execution } from '../trail/execution.js';
import type { Operation } from '../trail/run-history.js';
import { childWorkflowsOf, type Step } from '../trail/step.js';
import type { Row } from './list.js';

/** How many children one call reads, and for how long. The next call goes on from there. */
const MAX = { children: 500, ms: 10_000 };
const LIST_PAGE = 1000;
/** A child that began this recently may not be in Temporal's lists yet. */
const LIST_LAG_MS = 10_000;

interface Total {
  readonly usage: TokenUsage | null;
  /** False when a child or an earlier run could not be read. */
  readonly isWhole: boolean;
  /** Whether it can no longer change. */
  readonly isFinal: boolean;
}

interface ChildTotal extends Total {
  /** The runs that `usage` covers, oldest first. */
  readonly runIds: readonly (string | null)[];
}

const UNREAD: ChildTotal = { usage: null, isWhole: false, isFinal: false, runIds: [] };

/** By the id of a closed child's last run. */
const finalTotals = new LRUCache<string, ChildTotal>({ max: 50_000 });

export const UNCOUNTED_NOTICE = `Token totals are unknown where child workflows were not read: they are past retention, or more than the ${MAX.children} that one call reads. Another call goes on from there.`;

/** Counts for one call. A total that would lack a child is `UNREPORTED_USAGE`. */
export class UsageCounter {
  /** Whether it has given a total as unknown. */
  hasGaps = false;
  readonly #children = new Map<string, Promise<ChildTotal>>();
  readonly #deadline = Date.now() + MAX.ms;

  constructor(private readonly executions: Executions) {}

  /** The steps, each with its children's tokens. */
  ofSteps(steps: readonly Step[]): Promise<Step[]> {
    return mapLimited(steps, async (step) => {
      const children = childWorkflowsOf(step);
      return children.length === 0
        ? step
        : { ...step, usage: this.#shown(await this.#withChildren(step.usage, children)) };
    });
  }

  /** The execution may have been read without its earlier runs. They are read only if it has children. */
  async ofExecution(execution: Execution, visibility: Visibility): Promise<TokenUsage | null> {
    if (!execution.hasUnreadRuns) return this.#shown(await this.#total(execution));
    const hasChildren =
      execution.trail.steps.some((step) => childWorkflowsOf(step).length > 0) ||
      (await listedChildIds(visibility, [execution.id]))?.length !== 0;
    if (!hasChildren) return execution.usage;
    return this.#shown(await this.#total(await this.executions.extend(execution, { fromStep: 1 })));
  }

  /** An incomplete total is shown as unknown. */
  #shown({ usage, isWhole }: Total): TokenUsage | null {
    this.hasGaps ||= !isWhole;
    return isWhole ? usage : UNREPORTED_USAGE;
  }

  async #total(execution: Execution): Promise<Total> {
    const total = await this.#withChildren(execution.usage, execution.trail.steps.flatMap(childWorkflowsOf));
    return { ...total, isWhole: total.isWhole && !execution.hasUnreadRuns };
  }

  async #withChildren(own: TokenUsage | null, operations: readonly Operation[]): Promise<Total> {
    const children = [...new Set(await mapLimited(operations, (operation) => this.#child(operation)))].filter(
      (child) => child !== undefined,
    );
    // A child that a retry resumed has the runs of its failed attempt in its own total.
    const resumed = new Set(children.flatMap(({ runIds }) => runIds.slice(0, -1)));
    const counted = children.filter(({ runIds }) => !resumed.has(runIds.at(-1) ?? ''));
    return {
      usage: counted.reduce((sum, { usage }) => addUsage(sum, usage), own),
      isWhole: counted.every(({ isWhole }) => isWhole),
      isFinal: counted.every(({ isFinal }) => isFinal),
    };
  }

  /** Undefined for a child that never began. */
  async #child(operation: Operation): Promise<ChildTotal | undefined> {
    const { childRunId } = operation;
    if (childRunId === undefined) return undefined;
    const known = (operation.end && finalTotals.get(childRunId)) ?? this.#children.get(childRunId);
    if (known) return known;
    if (this.#children.size >= MAX.children || Date.now() > this.#deadline) return UNREAD;
    const reading = this.#read(operation);
    this.#children.set(childRunId, reading);
    const total = await reading;
    if (total.isWhole && total.isFinal && operation.end) finalTotals.set(childRunId, total);
    return total;
  }

  async #read(operation: Operation): Promise<ChildTotal> {
    const child = await this.executions.loadChild(operation, { fromStep: 1 });
    if (!child) return UNREAD;
    const total = await this.#total(child);
    // A codec server that is down now may open the run later.
    const isFinal = total.isFinal && child.close !== undefined && !child.run.isEncrypted;
    return { ...total, isFinal, runIds: child.runs.map(({ runId }) => runId) };
  }
}

/** The ids of some executions' children. Undefined when there are too many, or the list fails. */
async function listedChildIds(visibility: Visibility, parentIds: readonly string[]): Promise<string[] | undefined> {
  if (parentIds.length === 0) return [];
  const query = parentIds.map((id) => equals('ParentWorkflowId', id)).join(' OR ');
  const { rows, isCut } = await visibility.listExecutions(query, LIST_PAGE).catch(() => ({ rows: [], isCut: true }));
  return isCut ? undefined : rows.map(({ executionId }) => executionId);
}

/** The rows, with their children's tokens. One list saves reading the history of each closed row. */
export async function withChildUsage(
  { executions, visibility }: Pick<Temporal, 'executions' | 'visibility'>,
  rows: readonly Row[],
): Promise<{ rows: Row[]; hasGaps: boolean }> {
  const counter = new UsageCounter(executions);
  const interpretedIds = rows.filter(({ info }) => memoOf(info)?.interpreted).map(({ info }) => info.executionId);
  const childIds = await listedChildIds(visibility, interpretedIds);
  const counted = await mapLimited(rows, async (row) => {
    const { executionId, closedAt } = row.info;
    // A closed run that is not YAML has no total of its own to add to.
    if (closedAt !== undefined && !interpretedIds.includes(executionId)) return row;
    const isListedParent = childIds?.some((id) => id.startsWith(shortenedIdPrefix(`${executionId}/`))) ?? true;
    const isRecent = closedAt === undefined || serverNow() - closedAt < LIST_LAG_MS;
    if (!isListedParent && !isRecent) return row;
    const execution = await executions.load(row.info).catch(unlessNotFound);
    return execution ? { ...row, usage: await counter.ofExecution(execution, visibility) } : row;
  });
  return { rows: counted, hasGaps: counter.hasGaps };
}
