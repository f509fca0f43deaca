/** A sketch is an execution built from Describe alone, without its history. */
import { Execution } from './execution.js';
import type { Pending } from './pending.js';
import { RunHistoryBuilder } from './run-history-builder.js';

export interface SketchedRun {
  readonly executionId: string;
  readonly runId: string;
  readonly name: string;
  readonly taskQueue: string;
  readonly startedAt: number;
  readonly rootId?: string;
  readonly pending?: Pending;
}

/**
 * An open execution whose only steps are the activities that Describe lists. The rules accept it like any other, so a
 * healthy run can be recognised without reading its history. Its ordinals and event ids are made up.
 */
export function sketchOf({ executionId, runId, name, taskQueue, startedAt, rootId, pending }: SketchedRun): Execution {
  const builder = new RunHistoryBuilder(runId);
  builder.add({
    id: 1,
    time: startedAt,
    kind: 'started',
    workflowType: name,
    taskQueue,
    input: [],
    attempt: 1,
    isCron: false,
    isCronTick: false,
  });
  for (const [index, [activityId, { name: activity, dueAt = startedAt }]] of [...(pending?.activities ?? [])].entries())
    builder.add({
      id: index + 2,
      time: dueAt,
      kind: 'opened',
      key: activityId,
      type: 'activity',
      name: activity,
      input: [],
      activityId,
    });
  return new Execution({ executionId, run: builder.history, rootId, pending, isSketch: true });
}
