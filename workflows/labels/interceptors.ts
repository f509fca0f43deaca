/**
 * Passes a run's labels to its children and its next run. It adds no `await`, which would reorder the commands of
 * stored runs.
 */
import { workflowInfo, type ChildWorkflowOptions, type WorkflowInterceptors } from '@temporalio/workflow';
import { LABELS_ATTRIBUTE } from '../../core/names.js';

type Options = Pick<ChildWorkflowOptions, 'searchAttributes' | 'typedSearchAttributes'>;

/** Labels that the code gives by itself are left as they are. */
function withLabels<Input extends { readonly options: Options }>(input: Input): Input {
  const labels = workflowInfo()
    .typedSearchAttributes.getAll()
    .find(({ key }) => key.name === LABELS_ATTRIBUTE);
  if (!labels) return input;
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- A flow may still use the older option.
  const { searchAttributes = {}, typedSearchAttributes = [] } = input.options;
  const given = Array.isArray(typedSearchAttributes) ? typedSearchAttributes : typedSearchAttributes.getAll();
  if (LABELS_ATTRIBUTE in searchAttributes || given.some(({ key }) => key.name === LABELS_ATTRIBUTE)) return input;
  return { ...input, options: { ...input.options, typedSearchAttributes: [...given, labels] } };
}

function givesAttributes(options: Options): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- As above.
  return Boolean(options.searchAttributes ?? options.typedSearchAttributes);
}

export function interceptors(): WorkflowInterceptors {
  return {
    outbound: [
      {
        startChildWorkflowExecution: (input, next) => next(withLabels(input)),
        // Temporal passes all attributes on when it is given none.
        continueAsNew: (input, next) => next(givesAttributes(input.options) ? withLabels(input) : input),
      },
    ],
  };
}
