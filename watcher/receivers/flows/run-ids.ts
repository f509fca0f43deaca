/** The ids of the executions that `on.fault` starts. */
import type { FiringRecord } from '../../../mcp-adapter/temporal/firings.js';
import { sha256 } from '../../../platform/hash.js';
import type { Alert } from '../../alert.js';

/** The same on every watcher, so Temporal lets only one of them start it. */
export function executionIdOf(flowName: string, { runId }: FiringRecord, state: Alert['state']): string {
  return `${flowName}-fault-${sha256(runId, 16)}-${state}`;
}

/** A child's id begins with its parent's, unless code has chosen another. */
export function wasStartedOnFault(rootId: string): boolean {
  return /-fault-[\da-f]{16}-(firing|resolved)($|\/)/.test(rootId);
}
