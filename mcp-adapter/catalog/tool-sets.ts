/** The sets that `--tools` picks from. They choose what an MCP client is shown. Scopes say what a caller may do. */
import { SteptrailError } from '../../core/errors.js';
import { truncate } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import { isFlowToolName } from '../../workflows/language/definition/triggers/tool.js';
import type { CatalogTool } from './index.js';

/** Sets overlap, so that one which starts or changes a run can also follow it. */
export const TOOL_SETS = {
  inspect: [
    'workflow_status',
    'workflow_run_wait',
    'workflow_diagnose',
    'workflow_execution_get_steps',
    'workflow_execution_get_step',
    'workflow_execution_list',
    'workflow_health',
    'workflow_stats',
    'workflow_task_queues',
  ],
  run: [
    'workflow_list',
    'workflow_validate',
    'workflow_execute',
    'workflow_status',
    'workflow_run_wait',
    'workflow_diagnose',
    'workflow_interact',
    'workflow_approve',
    'workflow_execution_stop',
    'workflow_execution_retry',
  ],
  operate: [
    'workflow_health',
    'workflow_run_wait',
    'workflow_diagnose',
    'workflow_execution_stop',
    'workflow_execution_retry',
    'workflow_execution_repair',
    'workflow_batch',
  ],
  schedules: ['workflow_schedule_list', 'workflow_schedule_manage'],
  jobs: ['get_workflow_status', 'await_jobs', 'get_pipeline_progress'],
  /** Beside each flow's own `run_NAME`. */
  flows: ['workflow_run_wait'],
} as const satisfies Record<string, readonly CatalogTool['name'][]>;

export type ToolSet = keyof typeof TOOL_SETS;

const SET_NAMES = Object.keys(TOOL_SETS) as ToolSet[];

export function setsOf(tool: string): ToolSet[] {
  if (isFlowToolName(tool)) return ['flows'];
  return SET_NAMES.filter((set) => TOOL_SETS[set].some((name) => name === tool));
}

/** @param picked Undefined when all tools are served. */
export function isServed(tool: string, picked: readonly string[] | undefined): boolean {
  return !picked || setsOf(tool).some((set) => picked.includes(set));
}

/** Reads the value of `--tools`, as in `inspect,run`. */
export function parseToolSets(text: string | undefined): ToolSet[] | undefined {
  return text?.split(',').map((word) => {
    const set = SET_NAMES.find((name) => name === word.trim());
    if (set) return set;
    throw new SteptrailError(
      'INVALID_INPUT',
      `--tools has no set "${truncate(word, 100)}". ${suggest(word.trim(), SET_NAMES)}`,
    );
  });
}
