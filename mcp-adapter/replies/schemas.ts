/** The reply fields that several tools share. */
import { z } from 'zod';
import { CODES, WARNING_CODES, type DiagnosisCode } from '../trail/diagnosis/diagnosis.js';
import { RISKS } from '../trail/diagnosis/remedies.js';
import { STATUSES } from '../trail/execution.js';
import { STEP_STATUSES } from '../trail/step.js';

export const status = z.enum(STATUSES);
export const stepStatus = z.enum(STEP_STATUSES);
export const pending = z.boolean().describe('Open, and only queued, delayed or in backoff.');
export const maybeText = z.string().nullable();
export const maybeNumber = z.number().nullable();
export const notices = z.array(z.string()).describe('What the reply leaves out or cannot know, and how to get it.');

export const error = z
  .object({
    message: z.string().describe("The root cause's message."),
    type: z.string(),
    causes: z.array(z.object({ message: z.string(), type: z.string() })),
  })
  .nullable();

export const tokenUsage = z
  .object({
    inputTokens: maybeNumber,
    outputTokens: maybeNumber,
    totalTokens: maybeNumber,
    cachedTokens: z.number().optional(),
    reasoningTokens: z.number().optional(),
    costUsd: maybeNumber.optional(),
  })
  .nullable();

export const nextAction = z.object({
  tool: z.string(),
  arguments: z.record(z.string(), z.unknown()),
  reason: z.string(),
  risk: z.enum(RISKS),
});

export const diagnosis = z.object({
  code: z.enum(Object.keys(CODES) as [DiagnosisCode, ...DiagnosisCode[]]),
  summary: z.string(),
  executionId: z.string().describe('The execution at fault, which may be a child.'),
  step: z
    .object({
      ordinal: z.number(),
      stepName: z.string(),
      nodeId: z.string(),
      path: z.string(),
      status: stepStatus,
      attempt: z.number(),
      eventId: z.number(),
    })
    .nullable(),
  evidence: z.array(z.string()),
  nextActions: z.array(nextAction),
  warnings: z.array(
    z.object({
      code: z.enum(WARNING_CODES),
      summary: z.string(),
      executionId: z.string(),
      nextActions: z.array(nextAction),
    }),
  ),
});

export const problem = z.object({ line: z.number(), column: z.number(), message: z.string() });
