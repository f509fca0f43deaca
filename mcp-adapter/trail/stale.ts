/** A retry fails as STALE when a write that an earlier run made does not fit the new one. */
import { enclosingPaths } from '../../core/label.js';
import { asRecord } from '../../core/loose.js';
import { STALE, type StaleStep } from '../../workflows/resume-format.js';
import type { Execution } from './execution.js';
import { detailsOf } from './failure.js';
import { STALE_TYPE, type Step } from './step.js';

/** The write that the execution failed for. */
export function staleOf({ close, run }: Execution): StaleStep | undefined {
  if (!run.isInterpreted || close?.failure?.[0]?.type !== STALE) return undefined;
  const { path, reason, mayBeKept } = asRecord(detailsOf(close.failure).body);
  return typeof path === 'string' && typeof reason === 'string'
    ? { path, reason, mayBeKept: mayBeKept === true }
    : undefined;
}

/** Whether a step only reports a stale write, its own or its child's. The earlier work at its path is unchanged. */
export const reportsStale = ({ failure }: Step): boolean => failure?.at(-1)?.type === STALE;

/** The step that made the write, or that started the child which did. */
export function stepOfStale({ trail }: Execution, { path }: StaleStep): Step | undefined {
  const paths = enclosingPaths(path);
  return trail.steps.findLast(
    (step) => step.type !== STALE_TYPE && (step.type === 'workflow' ? paths.includes(step.path) : step.path === path),
  );
}
