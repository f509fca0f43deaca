/** What a case's runs did, by the paths that a test names. */
import { BACKOFF_TYPE, joinPath } from '../core/label.js';
import { asRecord, asRecords } from '../core/loose.js';
import type { PayloadDecoder } from '../mcp-adapter/temporal/decode.js';
import type { Execution } from '../mcp-adapter/trail/execution.js';
import type { Step, Substep, Work } from '../mcp-adapter/trail/step.js';
import type { PayloadValue } from '../mcp-adapter/trail/value.js';
import { LEAF_FORMS } from '../workflows/language/definition/walk.js';
import { splitHandler } from '../workflows/testing/paths.js';
import type { Stubs } from './stubs.js';

export interface ScopedExecution {
  /** The path of the step that started it. */
  readonly scope: string;
  readonly execution: Execution;
}

/** One attempt at a step, or at one of its calls. */
export interface Attempt extends Pick<Work, 'status' | 'input' | 'output' | 'failure'> {
  readonly isAgent: boolean;
  /** More than 1 for a plain activity, whose attempts Temporal counts in one step. */
  readonly count: number;
}

/** The path of a check, a write, a tool's call or a step of a `recover` or `undo`. Undefined for any other substep. */
function pathOfSubstep(stepPath: string, { label, operation, runId }: Substep, stubs: Stubs): string | undefined {
  if (!label) return undefined;
  if (operation?.activityId !== undefined) return stubs.pathOf(runId, operation.activityId);
  const { handler, name } = splitHandler(label);
  // Each call of a flow counts as an attempt of its tool, as each call of an action does.
  if (operation && label.toolPath !== undefined) return [stepPath, handler, name].filter(Boolean).join('/');
  const isOwnWork = [...LEAF_FORMS, 'failure'].includes(name);
  return handler !== undefined && isOwnWork ? joinPath(stepPath, handler) : undefined;
}

function attemptsIn(step: Step, scope: string, stubs: Stubs): [string, Attempt][] {
  // A plain activity is stubbed by its name, and a child that code starts by its type.
  const path = joinPath(scope, step.operation?.name ?? step.path);
  const parts = step.substeps.flatMap((substep): [string, Attempt][] => {
    const own = pathOfSubstep(path, substep, stubs);
    return own === undefined || own === path ? [] : [[own, { ...substep, isAgent: false, count: 1 }]];
  });
  return [[path, { ...step, isAgent: step.type === 'agent', count: step.operation ? step.attempt : 1 }], ...parts];
}

/** A container's backoff has its container's path. Code's own timers and signals have none, and may share a step's name. */
function hasPath({ type, operation }: Step): boolean {
  return operation ? ['activity', 'local_activity', 'child_workflow'].includes(operation.type) : type !== BACKOFF_TYPE;
}

/** Each path's attempts, oldest first. */
export function attemptsByPath(executions: readonly ScopedExecution[], stubs: Stubs): Map<string, Attempt[]> {
  const byPath = new Map<string, Attempt[]>();
  for (const { scope, execution } of executions) {
    for (const step of execution.trail.steps.filter(hasPath)) {
      for (const [path, attempt] of attemptsIn(step, scope, stubs))
        byPath.set(path, [...(byPath.get(path) ?? []), attempt]);
    }
  }
  return byPath;
}

/** The first of some values, fetched if it was offloaded. */
export async function firstValue(
  decoder: PayloadDecoder,
  values: readonly PayloadValue[] | undefined,
): Promise<unknown> {
  return values?.[0] ? (await decoder.fetch(values[0])).read() : null;
}

/** What an attempt was given. For an agent, that is what its definition calls `prompt` and `instructions`. */
export async function inputOf(decoder: PayloadDecoder, { input, isAgent }: Attempt): Promise<unknown> {
  const value = await firstValue(decoder, input);
  if (!isAgent) return value;
  const { messages, instructions } = asRecord(value);
  return { prompt: asRecords(messages)[0]?.text, instructions };
}
