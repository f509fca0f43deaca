/** A flow's `on`: what starts it, other than a call. It stays in the project, and no run carries it. */
import { z } from 'zod';
import { faultTrigger } from './fault.js';
import { schedules } from './schedule.js';
import { webhooks } from './webhook.js';

export const triggersSchema = z.strictObject(
  {
    webhook: webhooks.optional(),
    schedule: schedules.optional(),
    fault: faultTrigger.optional(),
    tool: z.boolean().optional().describe('Offers the flow as an MCP tool of its own, `run_NAME`.'),
  },
  {
    // People write GitHub Actions' `on: push`.
    error: ({ code }) =>
      code === 'invalid_type' ? 'must be a map, such as { webhook: … }, { schedule: … } or { tool: true }.' : undefined,
  },
);

export type Triggers = z.infer<typeof triggersSchema>;
