import { SteptrailError } from '../../core/errors.js';
import { Adapter } from '../../mcp-adapter/adapter.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { createLogger } from '../../platform/log.js';
import { openProject, type Project } from '../../project/project.js';
import { plainCode, projectCode, type PlainModules } from '../../worker/replay-code.js';
import { installRuntime } from '../../worker/runtime.js';
import { EXIT, print, printJson, type CommonOptions, type ExitCode } from '../output.js';
import { checkQueue } from '../replay/check.js';
import { exportHistories, exportText } from '../replay/export.js';
import { listOpenRuns } from '../replay/open-runs.js';
import { placeOf, reportOf, reportText } from '../replay/report.js';
import { Tally } from '../replay/tally.js';

interface Options extends CommonOptions, Partial<PlainModules> {
  readonly taskQueue?: string;
  readonly includePinned?: boolean;
  readonly export?: string;
}

function assertUsable(options: Options): void {
  // An unset variable, as in `--task-queue "$QUEUE"`, would find no runs and pass.
  if (options.taskQueue === '' || options.export === '')
    throw new SteptrailError(
      'INVALID_INPUT',
      `--${options.export === '' ? 'export' : 'task-queue'} is empty. Give it a value.`,
    );
  if (options.workflows === undefined && (options.interceptors ?? options.payloadConverter ?? options.failureConverter))
    throw new SteptrailError(
      'INVALID_INPUT',
      "A project's flows have Steptrail's own converters and interceptors. Give others only with --workflows.",
    );
}

async function exportRuns(temporal: Temporal, dir: string, { taskQueue, json }: Options): Promise<ExitCode> {
  const byQueue = await listOpenRuns(temporal);
  const listed = taskQueue === undefined ? [...byQueue.values()].flat() : (byQueue.get(taskQueue) ?? []);
  const exported = await exportHistories(temporal, listed, dir);
  if (json) printJson(exported);
  else print(exportText(exported, placeOf({ namespace: temporal.endpoint.namespace, taskQueue: taskQueue ?? null })));
  return exported.unread === 0 ? EXIT.ok : EXIT.failed;
}

async function replayRuns(temporal: Temporal, project: Project, options: Options): Promise<ExitCode> {
  // The report says all that the SDK would log.
  installRuntime(createLogger('silent'), undefined);
  const { workflows } = options;
  const code = await (workflows === undefined
    ? projectCode(project, temporal.payloads)
    : plainCode(project, { ...options, workflows }));
  const taskQueue = options.taskQueue ?? (code.flows ? temporal.endpoint.taskQueue : null);
  const queues = [...(await listOpenRuns(temporal))];
  const others = queues.filter(([name]) => name !== (taskQueue ?? name));
  const ours = queues.filter((queue) => !others.includes(queue));

  const tally = new Tally();
  for (const queue of ours) await checkQueue(temporal, code, queue, tally);
  const hasRunsElsewhere = others.some(([, runs]) => runs.some(({ name }) => code.flows?.has(name)));
  const report = reportOf(
    {
      namespace: temporal.endpoint.namespace,
      taskQueue,
      includesPinned: options.includePinned ?? false,
      otherQueues: others.map(([name, runs]) => ({ taskQueue: name, runs: runs.length })),
      mayBeWrongQueue: options.taskQueue === undefined && ours.length === 0 && hasRunsElsewhere,
    },
    tally.groups(),
  );
  if (options.json) printJson(report);
  else print(reportText(report));
  return report.canTakeOver ? EXIT.ok : EXIT.failed;
}

export async function replay(options: Options): Promise<ExitCode> {
  assertUsable(options);
  const project = openProject(options.dir);
  const temporal = await new Adapter(project).temporal();
  return options.export === undefined
    ? replayRuns(temporal, project, options)
    : exportRuns(temporal, options.export, options);
}
