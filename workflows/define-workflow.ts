import { ApplicationFailure, inWorkflowContext } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Debounce } from './debounce/settings.js';
import { labelsOfCode, type CodeLabels } from './labels/of-code.js';
import { setLabels } from './labels/set-labels.js';
import type { Triggers } from './language/definition/triggers/index.js';
import { runInSlot, type Concurrency } from './slots/code-flow.js';

export interface WorkflowOptions<Schema extends z.ZodType, Output> {
  /** Shown by `workflow_list`. */
  readonly description?: string;
  /** `workflow_execute` refuses input that does not match this schema, before any run starts. */
  readonly input?: Schema;
  /** What starts the flow, other than a call. */
  readonly on?: Triggers;
  /** What its executions are found by: a map, or a function of the input that gives one. They are not encrypted. */
  readonly labels?: CodeLabels<z.output<Schema>>;
  /** How many executions with the same key may run at once. */
  readonly concurrency?: Concurrency<z.output<Schema>>;
  /** Starts that come in quick succession become one run, with the last input. */
  readonly debounce?: Debounce<z.output<Schema>>;
  /** Declares that neither this flow nor its children ask for approval, so that repairs need no `approve` scope. */
  readonly mayAsk?: false;
  readonly run: (input: z.output<Schema>) => Promise<Output>;
}

export interface WorkflowDescription {
  readonly description?: string;
  readonly input?: z.ZodType;
  readonly on?: Triggers;
  readonly labels?: CodeLabels<never>;
  readonly concurrency?: Concurrency<never>;
  readonly debounce?: Debounce<never>;
  readonly mayAsk?: false;
}

export function describeIssues(issues: readonly z.core.$ZodIssue[], root: string): string {
  return issues.map(({ path, message }) => `${[root, ...path.map(String)].join('.')}: ${message}`).join('; ');
}

// Temporal evaluates this module anew for each run.
let isLabelled = false;

/** A flow that another calls as a function has no execution of its own to label. */
function labelOnce<Input>(labels: CodeLabels<Input> | undefined, input: Input): Promise<void> | undefined {
  if (isLabelled || !inWorkflowContext()) return undefined;
  isLabelled = true;
  return setLabels(labels && (() => labelsOfCode(labels, input)));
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
  labels,
  concurrency,
  debounce,
  mayAsk,
}: WorkflowOptions<Schema, Output>): (input: z.input<Schema>) => Promise<Output> {
  /** It is not `async`: one more `await` would change the order of the commands of runs that set no labels. */
  function begin(checked: z.output<Schema>): Promise<Output> {
    const labelling = labelOnce(labels, checked);
    const runFlow = (): Promise<Output> => runInSlot(concurrency, checked, run);
    return labelling ? labelling.then(runFlow) : runFlow();
  }

  async function workflow(given: z.input<Schema>): Promise<Output> {
    if (!input) return begin(given as z.output<Schema>);
    const parsed = input.safeParse(given ?? {});
    if (!parsed.success)
      throw ApplicationFailure.nonRetryable(describeIssues(parsed.error.issues, 'input'), 'INVALID_INPUT');
    return begin(parsed.data);
  }
  return Object.assign(workflow, {
    steptrail: { description, input, on, labels, concurrency, debounce, mayAsk } satisfies WorkflowDescription,
  });
}
