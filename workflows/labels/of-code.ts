/** The `labels` of a TypeScript flow. */
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { checkedLabels, type RunLabels } from '../../core/run-labels.js';

/** A label whose value is null, undefined or empty is left off. */
type LabelValues = Readonly<Record<string, string | number | boolean | null | undefined>>;

export type CodeLabels<Input> = LabelValues | ((input: Input) => LabelValues);

/** @throws SteptrailError with the code INVALID_INPUT. */
export function labelsOfCode<Input>(labels: CodeLabels<Input>, input: Input): RunLabels {
  let values: unknown;
  try {
    values = typeof labels === 'function' ? labels(input) : labels;
  } catch (error) {
    throw new SteptrailError('INVALID_INPUT', `The labels could not be worked out: ${messageOf(error)}`, {
      cause: error,
    });
  }
  // A promise would be mistaken for an empty map.
  if (values instanceof Promise) throw new SteptrailError('INVALID_INPUT', 'The function `labels` cannot be async.');
  return checkedLabels(values);
}
