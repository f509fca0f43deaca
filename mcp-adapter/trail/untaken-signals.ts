import { isReservedName } from '../../core/names.js';
import type { Signal } from '../../workflows/resume-format.js';
import type { Execution } from './execution.js';
import type { RunHistory } from './run-history.js';
import { PayloadValue } from './value.js';

export interface ReceivedSignal {
  readonly name: string;
  readonly payload?: PayloadValue;
}

/** The runs since the execution began or was last retried. Each hands the next the signals that no step has taken. */
export function runsSinceRetry({ runs }: Execution): readonly RunHistory[] {
  const first = runs.findLastIndex(({ start }) => start?.previousRunId === undefined);
  return runs.slice(Math.max(first, 0));
}

/**
 * The signals of a YAML execution that no `wait` took, oldest first.
 *
 * @param carried Those that the last retry handed on.
 */
export function untakenSignals(execution: Execution, carried: readonly Signal[]): ReceivedSignal[] {
  const chain = runsSinceRetry(execution);
  const runIds = new Set(chain.map(({ runId }) => runId));
  const taken = new Map<string, number>();
  for (const { wait, status, runId } of execution.trail.steps.flatMap(({ substeps }) => substeps)) {
    if (wait?.for === 'signal' && status === 'COMPLETED' && runIds.has(runId))
      taken.set(wait.signal, (taken.get(wait.signal) ?? 0) + 1);
  }
  const received = chain
    .flatMap(({ operations }) => operations)
    .flatMap(({ type, name, input: [payload] }) =>
      type === 'signal' && !isReservedName(name) ? { name, payload } : [],
    );
  // A wait takes the oldest signal of its name.
  return [...carried.map(({ name, payload }) => ({ name, payload: PayloadValue.of(payload) })), ...received].filter(
    ({ name }) => {
      const left = taken.get(name) ?? 0;
      taken.set(name, left - 1);
      return left <= 0;
    },
  );
}
