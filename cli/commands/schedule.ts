import { syncSchedules, type SyncOptions } from '../../mcp-adapter/operations/schedules/sync.js';
import { workflowScheduleList } from '../../mcp-adapter/tools/workflow-schedule-list.js';
import { workflowScheduleManage } from '../../mcp-adapter/tools/workflow-schedule-manage.js';
import { formatInvalid } from '../../project/flows/index.js';
import { readInput } from '../input.js';
import { EXIT, print, printJson, type CommonOptions, type ExitCode } from '../output.js';
import { syncedText } from '../render/sync.js';
import { Session } from '../session.js';

export function list(options: CommonOptions & { readonly workflow?: string }): Promise<ExitCode> {
  return new Session(options).print(workflowScheduleList, { workflowIdentifier: options.workflow });
}

type SetOptions = CommonOptions &
  Partial<Record<'cron' | 'dayAndWeekday' | 'every' | 'timezone' | 'overlap' | 'input', string>>;

export function set(options: SetOptions, scheduleId: string, workflowIdentifier: string): Promise<ExitCode> {
  const { cron, dayAndWeekday, every, timezone, overlap } = options;
  return new Session(options).print(workflowScheduleManage, {
    action: 'set',
    scheduleId,
    workflowIdentifier,
    cron,
    dayAndWeekday,
    every,
    timezone,
    overlap,
    inputJson: readInput(options.input),
  });
}

export function control(action: string): (options: CommonOptions, scheduleId: string) => Promise<ExitCode> {
  return (options, scheduleId) => new Session(options).print(workflowScheduleManage, { action, scheduleId });
}

export function backfill(
  options: CommonOptions & Record<'from' | 'to', string>,
  scheduleId: string,
): Promise<ExitCode> {
  const { from, to } = options;
  return new Session(options).print(workflowScheduleManage, { action: 'backfill', scheduleId, from, to });
}

export async function sync(options: CommonOptions & SyncOptions): Promise<ExitCode> {
  const { adapter } = new Session(options);
  const { dryRun = false } = options;
  const { schedules, invalid } = await syncSchedules(await adapter.temporal(), adapter.project, options);
  if (options.json) {
    const problems = invalid.flatMap(({ file, problems: ofFile }) => ofFile.map((each) => ({ file, ...each })));
    printJson({ dryRun, schedules, problems });
  } else {
    for (const schedule of schedules) print(syncedText(schedule, dryRun));
    if (invalid.length > 0)
      print(`These do not load, so their schedules are left as they are:\n${formatInvalid(invalid)}`);
    else if (schedules.length === 0) print(`No flow in ${adapter.project.dir} declares a schedule.`);
  }
  if (invalid.length > 0) return EXIT.usage;
  return schedules.some(({ change }) => change === 'keep' || change === 'fail') ? EXIT.failed : EXIT.ok;
}
