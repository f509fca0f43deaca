/** The keys that say who is asked for an approval, and how they hear of it. */
import { z } from 'zod';

export const notifySchema = z.strictObject({
  uses: z.string().describe('An action: http, file.write, command, mcp, or one in actions/.'),
  with: z.unknown().optional().describe("The action's input. It sees `approval.message` and `approval.url`."),
});

export type Notify = z.infer<typeof notifySchema>;

/** The keys that a step and an agent's tool have in common. */
export const approvalKeys = {
  message: z.string().optional().describe('The question that the person sees.'),
  approvers: z
    .union([z.array(z.string()), z.string()])
    .optional()
    .describe('The names of those who may decide. By default anyone may.'),
  notify: z
    .union([notifySchema, z.literal(false)], { error: 'must be a map with `uses` and `with`, or false.' })
    .optional()
    .describe('Called once the approval waits. Default `approvals.notify` in steptrail.yaml, which false turns off.'),
};

export const approvalSettings = z
  .strictObject({
    notify: notifySchema.optional().describe('Called once an approval waits, unless that has a `notify` of its own.'),
  })
  .prefault({});

export const toolApprovalSchema = z.strictObject({
  ...approvalKeys,
  message: z.string().optional().describe("It sees the model's arguments as `args`, and the tool's name as `tool`."),
});

export type ToolApproval = z.infer<typeof toolApprovalSchema>;
