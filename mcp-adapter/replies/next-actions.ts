/** Turns remedies into tool calls. */
import type { z } from 'zod';
import { truncateLine } from '../../core/text.js';
import type { Remedy, Repair } from '../trail/diagnosis/remedies.js';
import type { DeepReadonly } from './deep-readonly.js';
import type * as schemas from './schemas.js';

export type NextAction = DeepReadonly<z.output<typeof schemas.nextAction>>;

export interface Permissions {
  /** Why the caller cannot call a tool, if they cannot. */
  readonly whyNotCallable: (tool: string) => string | undefined;
  readonly mayUseQueue: (taskQueue: string) => boolean;
}

function repairArguments(repair: Repair): Record<string, unknown> {
  if (repair.action !== 'restart') return repair;
  return { action: repair.action, taskQueue: repair.taskQueue, workflowIdentifier: repair.workflowType };
}

function callOf(remedy: Remedy): [tool: string, args: Record<string, unknown>] {
  switch (remedy.kind) {
    case 'wait':
      return ['workflow_run_wait', { executionId: remedy.executionId }];
    case 'diagnose':
      return ['workflow_diagnose', { executionId: remedy.executionId }];
    case 'readStep':
      return [
        'workflow_execution_get_step',
        { executionId: remedy.executionId, runId: remedy.runId, ordinal: remedy.ordinal },
      ];
    case 'readQueue':
      return ['workflow_task_queues', { taskQueue: remedy.taskQueue }];
    case 'retry': {
      const { executionId, runId, fromStep, repeat, keep, useLatestDefinition } = remedy;
      return ['workflow_execution_retry', { executionId, runId, fromStep, repeat, keep, useLatestDefinition }];
    }
    case 'repair':
      return [
        'workflow_execution_repair',
        { executionId: remedy.executionId, runId: remedy.runId, ...repairArguments(remedy.repair) },
      ];
    case 'batch': {
      const { action, groupId, atMost, useLatestDefinition } = remedy;
      return ['workflow_batch', { action, groupId, atMost, useLatestDefinition }];
    }
    case 'stop':
      return ['workflow_execution_stop', { executionId: remedy.executionId, runId: remedy.runId, mode: remedy.mode }];
    case 'signal':
      return ['workflow_interact', { action: 'signal', executionId: remedy.executionId, name: remedy.name }];
    case 'approve':
      return [
        'workflow_approve',
        { executionId: remedy.executionId, path: remedy.path, questionId: remedy.questionId },
      ];
    case 'resumeSchedule':
      return ['workflow_schedule_manage', { action: 'resume', scheduleId: remedy.scheduleId }];
    case 'awaitJobs':
      return ['await_jobs', { project_id: remedy.projectId }];
  }
}

export function nextActionOf(remedy: Remedy): NextAction {
  const [tool, args] = callOf(remedy);
  const given = Object.entries(args).filter(([, value]) => value !== undefined);
  return { tool, arguments: Object.fromEntries(given), reason: remedy.reason, risk: remedy.risk };
}

function whyWithheld(remedy: Remedy, { whyNotCallable, mayUseQueue }: Permissions): string | undefined {
  const [tool] = callOf(remedy);
  const why = whyNotCallable(tool) ?? (remedy.needsApprove ? whyNotCallable('workflow_approve') : undefined);
  if (why !== undefined) return `${tool} is not offered: ${why}.`;
  const barred = remedy.usesQueues?.find((taskQueue) => !mayUseQueue(taskQueue));
  return barred === undefined
    ? undefined
    : `${tool} is not offered: the task queue "${truncateLine(barred, 100)}" is not in taskQueues.allow.`;
}

/** The calls that the caller can make, and a line on each kind that they cannot. */
export function offersOf(
  remedies: readonly Remedy[],
  permissions: Permissions,
): { nextActions: NextAction[]; withheld: string[] } {
  const reasons = remedies.map((remedy) => whyWithheld(remedy, permissions));
  return {
    nextActions: remedies.filter((_, index) => reasons[index] === undefined).map(nextActionOf),
    withheld: [...new Set(reasons)].filter((reason) => reason !== undefined),
  };
}

export function callText({ tool, arguments: args, reason, risk }: NextAction): string {
  return `${tool} ${JSON.stringify(args)} [risk: ${risk}] — ${reason}`;
}
