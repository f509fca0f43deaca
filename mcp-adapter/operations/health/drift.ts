/** Schedules that are not as the project's flows declare them. */
import { hasCode } from '../../../core/errors.js';
import { truncate, messageOf } from '../../../core/json.js';
import type { Project } from '../../../project/project.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { theSchedule } from '../../temporal/subjects.js';
import type { DeclaredState, Leftover, SyncClients } from '../schedules/plan.js';
import { groupOfSchedule, type Group } from './groups.js';

export interface Drift {
  readonly groups: readonly Group[];
  /** Why there may be more. */
  readonly unread?: string;
  /** Of those that this process cannot compare, however often it is asked. */
  readonly notice?: string;
}

/** A server whose files are older than the last sync sees drift too, and a sync from there would undo the newer. */
const SYNC = 'If these files are the latest, run `steptrail schedule sync`';

function driftOf(schedule: DeclaredState | Leftover, hasStore: boolean): string | undefined {
  switch (schedule.state) {
    case 'same':
    case 'flowUnreadable':
    case 'encrypted':
      return undefined;
    case 'missing':
      return `is declared in ${schedule.file}, and Temporal does not have it, so it does not fire. ${SYNC}.`;
    case 'differs': {
      // A client may go without the workers' store, and a sync from there would take it from the schedule's runs.
      const differences = schedule.differences.filter((setting) => hasStore || setting !== 'payload store');
      if (differences.length === 0) return undefined;
      return `differs from ${schedule.file} in its ${differences.join(', ')}. ${SYNC}.`;
    }
    case 'unclear':
      return `is declared in ${schedule.file}, and cannot be applied. ${schedule.problem}`;
    case 'taken':
      return `is declared in ${schedule.file}, but one with that id exists, and ${schedule.why}. ${schedule.advice}`;
    case 'entryGone':
      return `is no longer declared by its flow, and Temporal still has it. ${SYNC}.`;
    case 'flowGone':
      return `belongs to a flow that the project does not have. ${SYNC} with --prune.`;
  }
}

export async function scheduleDrift(clients: SyncClients, project: Project, workflowName?: string): Promise<Drift> {
  try {
    const { planSync } = await import('../schedules/plan.js');
    const { declared, leftovers, hasFlows } = await planSync(clients, project, workflowName);
    // From an empty folder, one only watches the namespace.
    if (!hasFlows) return { groups: [] };
    const schedules = [...declared, ...leftovers];
    const groups = schedules.flatMap((schedule): Group[] => {
      const drift = driftOf(schedule, clients.payloads.offloadAbove !== undefined);
      if (drift === undefined) return [];
      const { scheduleId, workflowName: name } = schedule;
      const summary = `${theSchedule(scheduleId)} ${drift}`;
      const ofNoRun = { firstSeen: serverNow(), executionIds: [], remedies: [] };
      return [groupOfSchedule(scheduleId, { code: 'SCHEDULE_DRIFT', workflowName: name, summary, ...ofNoRun })];
    });
    const encrypted = schedules.filter(({ state }) => state === 'encrypted').length;
    const notice = `${encrypted} schedule(s) are encrypted, and this process cannot read them, so they were not compared with the flows.`;
    return { groups, notice: encrypted > 0 ? notice : undefined };
  } catch (error) {
    if (!hasCode(error, 'UNAVAILABLE') && !hasCode(error, 'INVALID_DEFINITION')) throw error;
    return { groups: [], unread: `Schedules could not be compared with the flows: ${truncate(messageOf(error), 300)}` };
  }
}
