/** A run that a schedule, a parent or Temporal's own tools started does not have its flow's labels yet, and sets them. */
import {
  CancellationScope,
  patched,
  scheduleLocalActivity,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { messageOf } from '../../core/json.js';
import { RECORDED_CHOICES } from '../../core/patches.js';
import {
  CHECK_LABELS_ACTIVITY,
  hasAllLabels,
  labelItems,
  LABELS_KEY,
  labelsOfItems,
  mergedLabels,
  type LabelsCheck,
  type RunLabels,
} from '../../core/run-labels.js';
import { toStepFailure } from '../recorder/failure.js';

export function currentLabels(): RunLabels {
  return labelsOfItems(workflowInfo().typedSearchAttributes.get(LABELS_KEY));
}

function wantedLabels(ownLabels: () => RunLabels): LabelsCheck {
  try {
    return { labels: mergedLabels(currentLabels(), ownLabels()) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/**
 * Setting an unregistered attribute would fail the workflow task for ever, so an activity checks that first. The
 * activity also fails the run for a bad label, so that a replay follows history and not the current code.
 */
async function checkAndSet(wanted: LabelsCheck): Promise<void> {
  const labels = await CancellationScope.nonCancellable(() =>
    scheduleLocalActivity<RunLabels>(CHECK_LABELS_ACTIVITY, [wanted], {
      startToCloseTimeout: '1m',
      retry: { maximumInterval: '10s' },
      summary: 'Set the labels',
    }),
  ).catch((error: unknown) => {
    throw toStepFailure(error);
  });
  upsertSearchAttributes([{ key: LABELS_KEY, value: labelItems(labels) }]);
}

/**
 * Returns a promise to await if the run lacks any of its flow's labels. Code may gain or lose labels while runs are in
 * flight, so history records whether this run set any.
 */
export function setLabels(ownLabels: (() => RunLabels) | undefined): Promise<void> | undefined {
  const { isReplaying } = workflowInfo().unsafe;
  if (!ownLabels && !isReplaying) return undefined;
  const wanted = wantedLabels(ownLabels ?? (() => ({})));
  const isLacking = 'problem' in wanted || !hasAllLabels(currentLabels(), wanted.labels);
  return (isLacking || isReplaying) && patched(RECORDED_CHOICES.labels) ? checkAndSet(wanted) : undefined;
}
