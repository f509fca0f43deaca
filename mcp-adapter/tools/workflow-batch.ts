import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { truncate } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import * as argument from '../catalog/arguments.js';
import { defineTool, flag } from '../catalog/tool.js';
import { runBatch, type BatchOutcome, type BatchRequest } from '../operations/batch/index.js';
import { codesOf } from '../operations/plan.js';
import { lines } from '../replies/outline.js';
import * as schemas from '../replies/schemas.js';

const MAX_IDS = 1000;
const EXAMPLES_OF_EACH = 5;
const MAX_STEP_NAMES = 20;
const OUTCOMES = ['failed', 'skipped', 'done', 'matched'] as const;

function targetOfCall(
  groupId: string | undefined,
  executionIds: readonly string[] | undefined,
): BatchRequest['target'] {
  if (groupId !== undefined && !executionIds) return { groupId };
  if (groupId === undefined && executionIds) return { executionIds };
  throw new SteptrailError('INVALID_INPUT', 'Exactly one of groupId and executionIds is needed. Give one.');
}

function countHazards(outcomes: readonly BatchOutcome[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const code of outcomes.flatMap(({ hazards = [] }) => codesOf(hazards))) counts[code] = (counts[code] ?? 0) + 1;
  return counts;
}

const stepCounts = z.array(z.object({ stepName: z.string(), executions: z.number() }));

/** For each step's name, how many executions have it in that part of their plan. The commonest come first. */
function countSteps(outcomes: readonly BatchOutcome[], part: 'repeated' | 'retried'): z.output<typeof stepCounts> {
  const counts = new Map<string, number>();
  for (const outcome of outcomes)
    for (const name of new Set(outcome[part]?.map(({ stepName }) => truncate(stepName, 100))))
      counts.set(name, (counts.get(name) ?? 0) + 1);
  const all = [...counts].map(([stepName, executions]) => ({ stepName, executions }));
  return all.sort((a, b) => b.executions - a.executions).slice(0, MAX_STEP_NAMES);
}

const member = z.object({
  executionId: z.string(),
  outcome: z.enum(OUTCOMES),
  hazards: z.array(z.string()),
  isRefused: z.boolean().describe('In a preview: it would be skipped, whatever is accepted.'),
});

function showMember({ executionId, outcome, hazards = [], isRefused = false }: BatchOutcome): z.output<typeof member> {
  return { executionId, outcome, hazards: codesOf(hazards), isRefused };
}

export const workflowBatch = defineTool({
  name: 'workflow_batch',
  title: 'Act on many executions',
  description:
    'Retries, resets, cancels or terminates many executions, or ends their backoffs (retry_now): a group from workflow_health, or a list of ids. Fix the cause first. ' +
    'Without atMost it is a preview, which counts the hazards and changes nothing. With it, it acts, unless more than atMost match. ' +
    "Each is checked against the group's cause just before it is touched, and one that a single call would refuse is skipped, as is one with a hazard that accept does not list. " +
    'While remaining is above 0, call again: the same groupId never retries an execution twice. For one execution use workflow_execution_retry or workflow_execution_repair.',
  scope: 'operate',
  effect: 'alters',
  auditReply: ({ matched, done, skipped, failed, remaining }) => ({ matched, done, skipped, failed, remaining }),
  command: {
    name: 'batch',
    flags: { atMost: '--at-most', asOffered: '--as-offered' },
    // Without --at-most, the command counts them and asks.
    words: ({ action, groupId, useLatestDefinition }) => [
      action,
      ...flag('--group', groupId),
      ...flag('--latest', useLatestDefinition),
    ],
  },
  input: z.strictObject({
    action: z.enum(['retry', 'retry_now', 'reset', 'cancel', 'terminate']),
    groupId: argument.groupId.optional().describe('From workflow_health.'),
    executionIds: z.array(argument.name).min(1).max(MAX_IDS).optional().describe('In place of groupId.'),
    atMost: z.int().min(0).optional().describe('Acts, unless more than this many match.'),
    useLatestDefinition: z.boolean().optional().describe('For retry of YAML runs: use the files as they are now.'),
    asOffered: z
      .boolean()
      .optional()
      .describe('For retry and reset: each goes back to the step that its own diagnosis offers.'),
    accept: argument.accept,
    reason: argument.reason,
    listAll: z.boolean().optional().describe('Lists every execution in the reply, to follow them.'),
  }),
  output: z.object({
    matched: z.number(),
    done: z.number(),
    skipped: z.number(),
    failed: z.number(),
    remaining: z.number(),
    hazards: z.record(z.string(), z.number()).describe('By code, how many executions have that hazard.'),
    repeatedSteps: stepCounts.describe(`In a preview: the ${MAX_STEP_NAMES} commonest finished steps that run again.`),
    retriedSteps: stepCounts.describe('The same for the failed steps that are tried again.'),
    executions: z.array(member).optional().describe('With listAll.'),
    remainingIds: z.array(z.string()).describe('Of executionIds, those that this call did not reach.'),
    examples: z
      .array(z.object({ executionId: z.string(), outcome: z.enum(OUTCOMES), reason: schemas.maybeText }))
      .describe(`Up to ${EXAMPLES_OF_EACH} of each outcome.`),
    notices: schemas.notices,
  }),

  async run(
    {
      action,
      groupId,
      executionIds,
      atMost,
      useLatestDefinition,
      asOffered,
      accept,
      listAll,
      reason = 'In a batch through Steptrail',
    },
    { adapter, actor, signal, auditExecution },
  ) {
    if (useLatestDefinition && action !== 'retry')
      throw new SteptrailError('INVALID_INPUT', 'useLatestDefinition belongs only to retry. Leave it out.');
    if (asOffered && action !== 'retry' && action !== 'reset')
      throw new SteptrailError('INVALID_INPUT', 'asOffered belongs only to retry and reset. Leave it out.');
    const request = {
      action,
      asOffered,
      accept,
      atMost,
      reason,
      target: targetOfCall(groupId, executionIds),
      latestFrom: useLatestDefinition ? adapter.project : undefined,
      onOutcome: ({ executionId, outcome }: BatchOutcome) => auditExecution?.(executionId, outcome.toUpperCase()),
    };
    const { matched, outcomes, remaining, leftIds, notices } = await runBatch(
      await adapter.temporal(),
      actor,
      request,
      signal,
    );
    const having = (wanted: BatchOutcome['outcome']): BatchOutcome[] =>
      outcomes.filter(({ outcome }) => outcome === wanted);
    const examples = OUTCOMES.flatMap((outcome) => having(outcome).slice(0, EXAMPLES_OF_EACH));
    return {
      matched,
      done: having('done').length,
      skipped: having('skipped').length,
      failed: having('failed').length,
      remaining,
      hazards: countHazards(outcomes),
      repeatedSteps: countSteps(outcomes, 'repeated'),
      retriedSteps: countSteps(outcomes, 'retried'),
      ...(listAll && { executions: outcomes.map(showMember) }),
      remainingIds: leftIds,
      examples: examples.map((example) => ({
        executionId: example.executionId,
        outcome: example.outcome,
        reason: example.reason === undefined ? null : truncate(example.reason, 500),
      })),
      notices,
    };
  },

  summary: ({ matched, done, skipped, failed, remaining, hazards }) =>
    lines(
      `${matched} matched: ${done} done, ${skipped} skipped, ${failed} failed, ${remaining} remaining.`,
      Object.entries(hazards).map(
        ([code, count]) => `${count} with the hazard ${code}, which needs accept ["${code}"].`,
      ),
    ),

  text: ({ summary, examples, notices }) =>
    lines(
      summary,
      notices,
      examples.map(
        ({ executionId, outcome, reason }) =>
          `  ${outcome} ${truncateLine(executionId, 200)}${reason === null ? '' : `: ${truncateLine(reason, 300)}`}`,
      ),
    ),
});
