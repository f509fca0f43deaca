/** What one row of the waterfall shows: its name, its time, and its bar. */
import type { VNode } from 'preact';
import { formatDuration } from '../../core/duration.js';
import { errorMessageOf, undoneText } from '../../mcp-adapter/replies/steps.js';
import { isOpen } from '../../mcp-adapter/trail/step.js';
import type { Step, Substep } from '../data/replies.js';
import { Icon } from '../ui/icon.js';
import { lookOf, StatusMark } from '../ui/status.js';
import { counted } from '../ui/words.js';
import type { Row, WorkRow } from './rows.js';
import type { Group } from './tree.js';

/** Marks of queued time on one bar. An agent's step may have hundreds of substeps. */
const MAX_MARKS = 6;

export const UNDO_STATUSES = { done: 'UNDONE', failed: 'UNDO_FAILED' } as const;

/** A step that completed and was then undone must not look done. */
function shownStatus({ step, substep }: WorkRow): string {
  if (substep) return substep.status;
  return step.status === 'COMPLETED' && step.undone !== null ? UNDO_STATUSES[step.undone] : step.status;
}

export interface Span {
  readonly from: number;
  readonly to: number;
}

/** Work that is still open reaches to `now`. */
function spanOf(work: Step | Substep, now: number): Span {
  const from = Date.parse(work.startedAt);
  const to = isOpen(work) ? now : Date.parse(work.completedAt ?? work.startedAt);
  return { from, to: Math.max(from, to) };
}

export function durationText(work: Step | Substep, now: number): string | undefined {
  const { from, to } = spanOf(work, now);
  return work.status === 'SKIPPED' || work.status === 'UNFINISHED' ? undefined : formatDuration(to - from);
}

function Bar({ span, axis, look }: { readonly span: Span; readonly axis: Span; readonly look: string }): VNode {
  const percent = (time: number): number =>
    100 * Math.min(1, Math.max(0, (time - axis.from) / Math.max(1, axis.to - axis.from)));
  const [left, right] = [percent(span.from), percent(span.to)];
  return <i class={`bar ${look}`} style={{ left: `${left}%`, width: `${right - left}%` }} />;
}

function WorkCells({ row, axis }: { readonly row: WorkRow; readonly axis: Span }): VNode {
  const { step, substep, item } = row;
  const status = shownStatus(row);
  const work = substep ?? step;
  const span = spanOf(work, axis.to);
  const idleMs = substep ? 0 : (step.gapBeforeMs ?? 0);
  const queued = (substep ? [substep] : step.substeps).filter(({ queuedMs }) => queuedMs).slice(0, MAX_MARKS);
  const tokens = work.tokenUsage?.totalTokens;
  return (
    <>
      <span class="row-name">
        <StatusMark status={status} />
        {!substep && <span class="ordinal">{step.ordinal}</span>}
        {substep && substep.kind !== 'tool' && <span class="muted">{substep.kind}</span>}
        <span class={status === UNDO_STATUSES.done ? 'name undone' : 'name'}>{substep?.name ?? step.stepName}</span>
        {item !== undefined && <span class="muted">{item}</span>}
        {!substep && step.attempt > 1 && <span class="tag warn">attempt {step.attempt}</span>}
        {!substep && step.retry > 0 && <span class="tag busy">retry {step.retry}</span>}
        {!substep && step.undone !== null && (
          <span class={`tag ${step.undone === 'failed' ? 'bad' : 'warn'}`}>{undoneText(step)}</span>
        )}
        {!substep && step.childExecutionId !== null && <span class="tag plain">child</span>}
        {typeof tokens === 'number' && <span class="tag plain">{counted(tokens, 'token')}</span>}
        <span class="row-error">{errorMessageOf(work)}</span>
      </span>
      <span class="row-time">{durationText(work, axis.to)}</span>
      <span class="row-bars">
        {idleMs > 0 && <Bar span={{ from: span.from - idleMs, to: span.from }} axis={axis} look="idle" />}
        <Bar span={span} axis={axis} look={`work ${lookOf(status)[0]}${substep ? ' thin' : ''}`} />
        {queued.map(({ ordinal, startedAt, queuedMs = 0 }) => {
          const from = Date.parse(startedAt);
          return <Bar key={ordinal} span={{ from, to: from + queuedMs }} axis={axis} look="queued" />;
        })}
      </span>
    </>
  );
}

function GroupCells({ group, axis }: { readonly group: Group; readonly axis: Span }): VNode {
  const { path, steps, failed, open, undone, failedUndos, from } = group;
  const span = { from, to: open > 0 ? Math.max(from, axis.to) : group.to };
  return (
    <>
      <span class="row-name">
        <span class="mark plain">
          <Icon name="group" />
        </span>
        <span class="name">{path.slice(path.lastIndexOf('/') + 1)}</span>
        <span class="muted step-count">{counted(steps, 'step')}</span>
        {failed > 0 && <span class="tag bad">{counted(failed, 'failure')}</span>}
        {undone > 0 && <span class="tag warn">{undone} undone</span>}
        {failedUndos > 0 && <span class="tag bad">{counted(failedUndos, 'undo')} failed</span>}
        {open > 0 && <span class="tag busy">{open} open</span>}
      </span>
      <span class="row-time">{formatDuration(span.to - span.from)}</span>
      <span class="row-bars">
        <Bar span={span} axis={axis} look="work plain thin" />
      </span>
    </>
  );
}

export function RowCells({ row, axis }: { readonly row: Row; readonly axis: Span }): VNode {
  switch (row.kind) {
    case 'work':
      return <WorkCells row={row} axis={axis} />;
    case 'group':
      return <GroupCells group={row.group} axis={axis} />;
    case 'note':
      return <span class="row-name muted">{row.text}</span>;
  }
}
