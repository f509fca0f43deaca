/** The schedules that a project's flows declare under `on.schedule`. */
import type { ScheduleEntry } from '../../workflows/language/definition/triggers/schedule.js';
import type { ProjectFlow } from '../flows/flow.js';
import type { Flows } from '../flows/index.js';
import { asJson, readScheduleInput } from './schedules.js';

export interface DeclaredSchedule {
  readonly scheduleId: string;
  readonly flow: ProjectFlow;
  readonly entry: ScheduleEntry;
}

/** Whether a flow's file can be relied on. Of two files with the same flow name, either may be a stray copy. */
export function isReliableFlow(flows: Flows, name: string): boolean {
  return flows.valid.has(name) && !flows.invalid.some((file) => file.name === name);
}

export function declaredSchedules(flows: Flows): DeclaredSchedule[] {
  return [...flows.valid.values()]
    .filter(({ name }) => isReliableFlow(flows, name))
    .flatMap((flow) =>
      (flow.on?.schedule ?? []).map((entry) => ({
        scheduleId: `${flow.name}.${entry.id}`,
        flow,
        entry: { ...entry, input: readScheduleInput(asJson(entry.input)).value },
      })),
    );
}
