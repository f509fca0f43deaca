import { condition, isCancellation, patched } from '@temporalio/workflow';
import type { Decision, Fields, Question } from '../../../core/approval.js';
import { mapValues, ownValue, type Json } from '../../../core/json.js';
import type { Label } from '../../../core/label.js';
import { PATCHES } from '../../../core/patches.js';
import { questionIdOf } from '../../../core/question-id.js';
import { followsCurrentRules } from '../../current-rules.js';
import { whySchemaRejects } from '../../recorder/checks.js';
import { assertFormFits, isNameList, outputOf, type OpenApproval } from '../../recorder/decisions.js';
import { StepFailure } from '../../recorder/failure.js';
import { notifyUntilDecided } from '../../recorder/notification.js';
import { remove } from '../../run-state.js';
import { UnwindToContinueAsNew } from '../continue-as-new-gate.js';
import { Evaluator, timeoutAt, type ActiveNode } from '../environment.js';
import { notificationOf } from '../notify.js';
import { openWait, pause, type Leaf } from './form.js';

export function approversOf(value: unknown): string[] | undefined {
  if (value === undefined) return undefined;
  if (!isNameList(value)) throw new StepFailure('EXPRESSION', '"approvers" must be a list of one or more names.');
  return [...value];
}

export function questionOf({ node, env, path }: ActiveNode<'approval'>): Question {
  const evaluator = new Evaluator(node, env);
  const { message, approvers, fields } = node.approval;
  return {
    message: evaluator.text(message ?? node.name ?? `Approve ${path}?`),
    approvers: approversOf(evaluator.exact(approvers, 'The list of approvers')),
    fields:
      fields &&
      mapValues(fields, (schema) =>
        schema.default === undefined ? schema : { ...schema, default: evaluator.value(schema.default) as Json },
      ),
  };
}

/** Only a null that the definition spells out makes a field optional. A computed one must fit like any other value. */
async function unfitDefaultsOf(written: Fields, computed: Fields = {}): Promise<OpenApproval['unfitDefaults']> {
  const unfit: [name: string, why: string][] = [];
  for (const [name, schema] of Object.entries(written)) {
    if (schema.default === undefined || schema.default === null) continue;
    const why = await whySchemaRejects(schema, ownValue(computed, name)?.default, name);
    if (why !== undefined) unfit.push([name, why]);
  }
  return unfit.length > 0 ? Object.fromEntries(unfit) : undefined;
}

export const approval: Leaf<'approval'> = async (active, trail, role) => {
  const { node, env, path, open } = active;
  const { message, approvers, fields } = questionOf(active);
  assertFormFits({ fields });
  const unfitDefaults = node.approval.fields && (await unfitDefaultsOf(node.approval.fields, fields));

  // The entry is part of the state, so a decision is taken even while the run continues as new.
  const { approvals } = env.run.state;
  const entry = ownValue(approvals, path) ?? (approvals[path] = { approvers, fields, unfitDefaults });
  // A later run of the chain must show the defaults that the entry will fill in.
  const question: Question = { message, approvers, fields: entry.fields, unfitDefaults: entry.unfitDefaults };
  // In a run that an earlier release began, a link in the message changes with a reset, and history has the old one.
  if (followsCurrentRules()) entry.questionId = questionIdOf(question);
  // A later definition may have dropped a field.
  entry.usedValues = open.usedValues?.filter(({ field }) => ownValue(entry.fields, field));
  entry.until = timeoutAt(active);
  const recordDecision = (label: Label): Promise<Decision> =>
    trail.instant(label, undefined, () => outputOf(entry.decision));
  try {
    const wait = {
      for: 'approval',
      path,
      ...question,
      until: open.deadline?.at,
      notifyError: entry.notified?.error,
    } as const;
    const { label } = await openWait(active, trail, role, wait, question);
    const isDecided = (): boolean => entry.decision !== undefined;
    const notification = notificationOf(active, question, node.approval.notify);
    // This is outside `pause`, so the run does not continue as new with a call half made.
    if (notification && !isDecided() && notification.approval.questionId !== entry.notified?.questionId) {
      const error = await notifyUntilDecided(trail, notification, isDecided);
      entry.notified = { questionId: notification.approval.questionId, error };
    }
    await pause(active, () => condition(isDecided));
    remove(approvals, path);
    return await recordDecision(label);
  } catch (error) {
    if (error instanceof UnwindToContinueAsNew) throw error;
    remove(approvals, path);
    const overtookDecision = isCancellation(error) && entry.decision !== undefined;
    if (overtookDecision && open.waiting && patched(PATCHES.decisionStands)) return recordDecision(open.waiting.label);
    throw error;
  }
};
