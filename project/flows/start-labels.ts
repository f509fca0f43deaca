import { SteptrailError } from '../../core/errors.js';
import { ownValue } from '../../core/json.js';
import { mergedLabels, type RunLabels } from '../../core/run-labels.js';
import { labelsOfCode } from '../../workflows/labels/of-code.js';
import { labelsOfDefinition } from '../../workflows/labels/of-definition.js';
import type { ProjectFlow } from './flow.js';
import type { Settings } from '../settings/index.js';

function ownLabels(flow: ProjectFlow, input: unknown, { vars }: Settings): RunLabels {
  if (flow.kind === 'yaml') return labelsOfDefinition(flow.definition, input, vars);
  if (!flow.labels) return {};
  return labelsOfCode(flow.labels, (flow.input ? flow.input.parse(input ?? {}) : input) as never);
}

/** The labels that a run with this checked input starts with: the caller's and the flow's. Throws INVALID_INPUT. */
export function startLabels(flow: ProjectFlow, input: unknown, settings: Settings, given: RunLabels): RunLabels {
  const own = ownLabels(flow, input, settings);
  const clash = Object.keys(given).find((name) => (ownValue(own, name) ?? given[name]) !== given[name]);
  if (clash !== undefined)
    throw new SteptrailError(
      'INVALID_INPUT',
      `${flow.name} sets the label "${clash}" itself, to another value. Leave it out of labels, or give it another name.`,
    );
  return mergedLabels(given, own);
}
