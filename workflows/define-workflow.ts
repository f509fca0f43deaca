import { ApplicationFailure } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Triggers } from './language/definition/triggers/index.js';
import { runInSlot, type Concurrency } from './slots/code-flow.js';

export interface WorkflowOptions<Schema extends z.ZodType, Output> {
  /** Shown by `workflow_list`. */
  readonly description?: string;
  /** `workflow_execute` refuses input that misses this schema, before any run starts. */
  readonly input?: Schema;
  /** What starts the flow, other than a call. */
  readonly on?: Triggers;
  /** How many executions with one key may run at once. */
  readonly concurrency?: Concurrency<z.output<Schema>>;
  /** Declares that neither this flow nor its children ask for approval, so that repairs need no `approve` scope. */
  readonly mayAsk?: false;
  readonly run: (input: z.output<Schema>) => Promise<Output>;
}

export interface WorkflowDescription {
  readonly description?: string;
  readonly input?: z.ZodType;
  readonly on?: Triggers;
  readonly concurrency?: Concurrency<never>;
  readonly mayAsk?: false;
}

export function describeIssues(issues: readonly z.core.$ZodIssue[], root: string): string {
  return issues.map(({ path, message }) => `${[root, ...path.map(String)].join('.')}: ${message}`).join('; ');
}

/**
 * Makes a Temporal workflow with a description and a checked input. Export it from a file in
 * `flows/`. Its name is the export's, or the file's for a default export.
 */
export function defineWorkflow<Output, Schema extends z.ZodType = z.ZodUnknown>({
  run,
  description,
  input,
  on,
  concurrency,
  mayAsk,
}: WorkflowOptions<Schema, Output>): (input: z.input<Schema>) => Promise<Output> {
  async function workflow(given: z.input<Schema>): Promise<Output> {
    if (!input) return runInSlot(concurrency, given as z.output<Schema>, run);
    const parsed = input.safeParse(given ?? {});
    if (!parsed.success)
      throw ApplicationFailure.nonRetryable(describeIssues(parsed.error.issues, 'input'), 'INVALID_INPUT');
    return runInSlot(concurrency, parsed.data, run);
  }
  return Object.assign(workflow, {
    steptrail: { description, input, on, concurrency, mayAsk } satisfies WorkflowDescription,
  });
}
