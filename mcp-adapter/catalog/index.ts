import { awaitJobs } from '../tools/await-jobs.js';
import { getPipelineProgress } from '../tools/get-pipeline-progress.js';
import { getWorkflowStatus } from '../tools/get-workflow-status.js';
import { workflowApprove } from '../tools/workflow-approve.js';
import { workflowBatch } from '../tools/workflow-batch.js';
import { workflowDiagnose } from '../tools/workflow-diagnose.js';
import { workflowExecute } from '../tools/workflow-execute.js';
import { workflowExecutionGetStep } from '../tools/workflow-execution-get-step.js';
import { workflowExecutionGetSteps } from '../tools/workflow-execution-get-steps.js';
import { workflowExecutionList } from '../tools/workflow-execution-list.js';
import { workflowExecutionRepair } from '../tools/workflow-execution-repair.js';
import { workflowExecutionRetry } from '../tools/workflow-execution-retry.js';
import { workflowExecutionStop } from '../tools/workflow-execution-stop.js';
import { workflowHealth } from '../tools/workflow-health.js';
import { workflowInteract } from '../tools/workflow-interact.js';
import { workflowList } from '../tools/workflow-list.js';
import { workflowRunWait } from '../tools/workflow-run-wait.js';
import { workflowScheduleList } from '../tools/workflow-schedule-list.js';
import { workflowScheduleManage } from '../tools/workflow-schedule-manage.js';
import { workflowStats } from '../tools/workflow-stats.js';
import { workflowStatus } from '../tools/workflow-status.js';
import { workflowTaskQueues } from '../tools/workflow-task-queues.js';
import { workflowValidate } from '../tools/workflow-validate.js';
import type { Tool } from './tool.js';

const TOOLS = [
  workflowList,
  workflowValidate,
  workflowExecute,
  workflowStatus,
  workflowRunWait,
  workflowDiagnose,
  workflowExecutionGetSteps,
  workflowExecutionGetStep,
  workflowExecutionList,
  workflowHealth,
  workflowStats,
  workflowTaskQueues,
  workflowInteract,
  workflowApprove,
  workflowExecutionStop,
  workflowExecutionRetry,
  workflowExecutionRepair,
  workflowBatch,
  workflowScheduleList,
  workflowScheduleManage,
  getWorkflowStatus,
  awaitJobs,
  getPipelineProgress,
] as const;

/** Each tool with its own name, arguments and reply. */
export type CatalogTool = (typeof TOOLS)[number];

/** Every surface and docs/reference/tools.md come from this list. */
export const CATALOG: readonly Tool[] = TOOLS;

export function findTool(name: string): Tool | undefined {
  return CATALOG.find((tool) => tool.name === name);
}
