/** Draws steps for a terminal. */
import { formatDuration } from '../../core/duration.js';
import { ownValue } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import {
  childEndingText,
  errorMessageOf,
  logTailOf,
  substepsToList,
  undoneText,
  type ShownStep,
  type ShownSubstep,
} from '../../mcp-adapter/replies/steps.js';
import { isOpen, type StepStatus } from '../../mcp-adapter/trail/step.js';
import { escapeControls, paint, type Style } from '../output.js';

const LOOKS: Readonly<Record<StepStatus, readonly [symbol: string, style: Style]>> = {
  PENDING: ['○', 'yellow'],
  RUNNING: ['▶', 'cyan'],
  WAITING: ['◷', 'yellow'],
  COMPLETED: ['✓', 'green'],
  FAILED: ['✗', 'red'],
  TIMED_OUT: ['✗', 'red'],
  CANCELED: ['■', 'dim'],
  SKIPPED: ['–', 'dim'],
  UNFINISHED: ['■', 'dim'],
};

const STATUS_STYLES: Readonly<Record<string, Style>> = {
  COMPLETED: 'green',
  RUNNING: 'cyan',
  CONTINUED_AS_NEW: 'cyan',
  RETRYING_AFTER_ERROR: 'yellow',
};

const NAME_COLUMNS = 44;
const BAR_COLUMNS = 24;

export interface TimeSpan {
  readonly from: number;
  readonly to: number;
}

function spanOf(work: ShownStep | ShownSubstep, now: number): TimeSpan {
  const from = Date.parse(work.startedAt);
  if (work.completedAt === null) return { from, to: isOpen(work) ? Math.max(from, now) : from };
  return { from, to: Math.max(from, Date.parse(work.completedAt)) };
}

/** The time that some steps cover. */
function extentOf(steps: readonly ShownStep[], now: number): TimeSpan {
  const spans = steps.map((step) => spanOf(step, now));
  return spans.reduce((all, { from, to }) => ({ from: Math.min(all.from, from), to: Math.max(all.to, to) }), {
    from: Infinity,
    to: 0,
  });
}

function bar({ from, to }: TimeSpan, extent: TimeSpan, style: Style): string {
  const column = (time: number): number => (BAR_COLUMNS * (time - extent.from)) / Math.max(1, extent.to - extent.from);
  const start = Math.min(BAR_COLUMNS - 1, Math.floor(column(from)));
  const length = Math.max(1, Math.round(column(to)) - start);
  return (
    paint('dim', '·'.repeat(start)) +
    paint(style, '█'.repeat(length)) +
    paint('dim', '·'.repeat(BAR_COLUMNS - start - length))
  );
}

function fit(text: string, columns: number): string {
  const characters = Array.from(escapeControls(truncateLine(text, 400)));
  return characters.length > columns
    ? `${characters.slice(0, columns - 1).join('')}…`
    : characters.join('') + ' '.repeat(columns - characters.length);
}

function titleOf({ stepName, nodeId, path, attempt }: ShownStep): string {
  const place = path.endsWith(nodeId) ? path.slice(0, -nodeId.length) : '';
  return `${place}${stepName}${attempt > 1 ? ` (attempt ${attempt})` : ''}`;
}

function substepLines(step: ShownStep, now: number): string[] {
  const substeps = substepsToList(step);
  const unlisted = substeps.length > 0 ? step.totalSubsteps - substeps.length : 0;
  const rows = substeps.map((substep, index) => {
    const [symbol, style] = LOOKS[substep.status];
    const { from, to } = spanOf(substep, now);
    const branch = index === substeps.length - 1 && unlisted === 0 ? '└' : '├';
    const time = (to > from ? formatDuration(to - from) : '').padStart(7);
    return `      ${paint('dim', branch)} ${paint(style, symbol)} ${paint('dim', substep.kind.padEnd(12))} ${fit(substep.name, NAME_COLUMNS - 16)} ${paint('dim', time)}`;
  });
  return unlisted > 0 ? [...rows, paint('dim', `      └ … ${unlisted} more`)] : rows;
}

/** A step's lines. With an `extent`, its time is drawn as a bar within that. */
export function stepLines(step: ShownStep, now: number, extent?: TimeSpan): string[] {
  const [symbol, style] = LOOKS[step.status];
  const span = spanOf(step, now);
  const time = step.status === 'SKIPPED' || step.status === 'UNFINISHED' ? '' : formatDuration(span.to - span.from);
  const undone = undoneText(step);
  const parts = [
    `${String(step.ordinal).padStart(4)} ${paint(style, symbol)} ${fit(titleOf(step), NAME_COLUMNS)} ${time.padStart(7)}`,
    extent && bar(span, extent, style),
    paint(style, step.status),
    undone !== undefined && paint(step.undone === 'failed' ? 'red' : 'yellow', undone),
    step.retry > 0 && paint('dim', `retry ${step.retry}`),
  ];
  const message = errorMessageOf(step);
  const childEnding = childEndingText(step);
  const notes = [
    message !== undefined && paint('red', `        ${truncateLine(message, 500)}`),
    ...logTailOf(step, 3).map((line) => paint('dim', `        ${truncateLine(line, 200)}`)),
    step.nextAttemptAt !== null && paint('yellow', `        next attempt at ${step.nextAttemptAt}`),
    step.heldByRateLimit !== undefined &&
      paint('yellow', `        held back by the rate limit ${truncateLine(step.heldByRateLimit, 100)}`),
    step.childExecutionId !== null && paint('dim', `        child ${truncateLine(step.childExecutionId, 1000)}`),
    childEnding !== undefined && paint('yellow', `        ${childEnding}`),
    typeof step.tokenUsage?.totalTokens === 'number' && paint('dim', `        ${step.tokenUsage.totalTokens} tokens`),
  ];
  return [parts.filter(Boolean).join('  '), ...substepLines(step, now), ...notes.filter((note) => note !== false)].map(
    (line) => line.trimEnd(),
  );
}

export function heading(name: string, executionId: string, status: string): string {
  const style = ownValue(STATUS_STYLES, status) ?? 'red';
  return `${paint('bold', truncateLine(name))}${executionId === '' ? '' : escapeControls(` [${truncateLine(executionId, 1000)}]`)} — ${paint(style, status)}`;
}

export function treeLines(steps: readonly ShownStep[], now: number): string[] {
  const extent = extentOf(steps, now);
  return steps.flatMap((step) => stepLines(step, now, extent));
}
