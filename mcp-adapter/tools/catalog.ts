import { awaitJobs } from './await-jobs.js';
import { getPipelineProgress } from './get-pipeline-progress.js';
import { getWorkflowStatus } from './get-workflow-status.js';
import type { Tool } from './tool.js';
import { workflowApprove } from './workflow-approve.js';
import { workflowDiagnose } from './workflow-diagnose.js';
import { workflowExecute } from './workflow-execute.js';
import { workflowExecutionGetStep } from './workflow-execution-get-step.js';
import { workflowExecutionGetSteps } from './workflow-execution-get-steps.js';
import { workflowExecutionList } from './workflow-execution-list.js';
import { workflowExecutionRetry } from './workflow-execution-retry.js';
import { workflowExecutionStop } from './workflow-execution-stop.js';
import { workflowHealth } from './workflow-health.js';
import { workflowInteract } from './workflow-interact.js';
import { workflowList } from './workflow-list.js';
import { workflowRunWait } from './workflow-run-wait.js';
import { workflowScheduleList } from './workflow-schedule-list.js';
import { workflowScheduleManage } from './workflow-schedule-manage.js';
import { workflowStatus } from './workflow-status.js';
import { workflowValidate } from './workflow-validate.js';

/** Both transports and docs/tools.md come from this list. */
export const CATALOG: readonly Tool[] = [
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
  workflowInteract,
  workflowApprove,
  workflowExecutionStop,
  workflowExecutionRetry,
  workflowScheduleList,
  workflowScheduleManage,
  getWorkflowStatus,
  awaitJobs,
  getPipelineProgress,
];
