/** Quick tests of the flows that a YAML run carries, to avoid reading runs and children that cannot matter. */
import type { Execution } from './execution.js';

/** False when none of those flows has the key. It may be true although none has. */
export function mayHaveKey({ run: { isInterpreted, loadedFlow, start } }: Execution, key: string): boolean {
  const flows = loadedFlow ?? start?.input[1];
  return isInterpreted && flows !== undefined && (flows.isOffloaded || flows.mayContain(`"${key}"`));
}

export const mayHaveUndos = (execution: Execution): boolean => mayHaveKey(execution, 'undo');
