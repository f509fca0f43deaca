/**
 * Passes a run's environment to the children and the next run that TypeScript starts, so that a worker of another
 * environment refuses them too.
 */
import { workflowInfo, type ChildWorkflowOptions, type WorkflowInterceptors } from '@temporalio/workflow';
import { asRunMemo, MEMO_KEY, type RunMemo } from '../core/names.js';

type Options = Pick<ChildWorkflowOptions, 'memo' | 'taskQueue'>;

/** Another task queue may be another project's. */
function withEnvironment<Input extends { readonly options: Options }>(input: Input): Input {
  const own = workflowInfo();
  const environment = asRunMemo(own.memo?.[MEMO_KEY])?.environment;
  const { memo = {}, taskQueue = own.taskQueue } = input.options;
  if (environment === undefined || taskQueue !== own.taskQueue || MEMO_KEY in memo) return input;
  const runMemo: RunMemo = { format: 1, environment };
  return { ...input, options: { ...input.options, memo: { ...memo, [MEMO_KEY]: runMemo } } };
}

export function interceptors(): WorkflowInterceptors {
  return {
    outbound: [
      {
        startChildWorkflowExecution: (input, next) => next(withEnvironment(input)),
        // The SDK passes the whole memo on when it is given none.
        continueAsNew: (input, next) => next(input.options.memo ? withEnvironment(input) : input),
      },
    ],
  };
}
