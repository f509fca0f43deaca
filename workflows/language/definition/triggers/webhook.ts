import { z } from 'zod';
import { verifySchema } from './verify.js';

const SECRET_REFERENCE = /^\$\{\{\s*secrets\.(\w+)\s*\}\}$/;

const secretReference = z
  .string()
  .regex(SECRET_REFERENCE, 'must be ${{ secrets.NAME }}. Put the value in .env, as STEPTRAIL_SECRET_NAME.');

/** Each part allows the characters of a flow's name, since that is the default path. */
const PATH = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*(\/[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*)*$/u;

const webhook = z
  .strictObject({
    path: z
      .string()
      .max(200)
      .regex(
        PATH,
        'must be what follows /hooks/, such as github/push: letters, digits, _, . and -, in parts split by /.',
      )
      .meta({ pattern: undefined })
      .optional()
      .describe("What follows `/hooks/`, such as `github/push`. Unique in the project. Default the flow's name."),
    verify: verifySchema,
    secret: secretReference.describe('The secret shared with the sender, as `${{ secrets.NAME }}`.'),
    verifyToken: secretReference
      .optional()
      .describe("For `meta`: the Verify Token of Meta's handshake, as `${{ secrets.NAME }}`. Default `secret`."),
    if: z
      .union([z.string(), z.boolean()], { error: "must be an expression, such as request.body.action == 'opened'." })
      .optional()
      .describe('Skips the delivery when false. It sees `request.body`, `request.headers` and `request.query`.'),
    input: z
      .unknown()
      .optional()
      .describe("The run's input, or the signal's. Default the body, or nothing for a YAML flow with no `inputs`."),
    key: z
      .string()
      .optional()
      .describe("Deliveries with the same key count as one. Default the sender's own id for it."),
    signal: z
      .strictObject({
        name: z.string().min(1).describe("The signal's name."),
        executionId: z.string().min(1).describe('The execution to signal.'),
      })
      .optional()
      .describe('Signals an execution of this flow, in place of starting one.'),
  })
  .meta({ id: 'webhook' });

export const webhooks = z
  .union([webhook, z.array(webhook)], { error: 'must be a map with `verify` and `secret`, or a list of them.' })
  .describe('Starts or signals the flow when a signed request comes to `POST /hooks/PATH`.');

export type Webhook = z.infer<typeof webhook>;

/** A flow's hooks, each with its path. */
export function hooksOf(flowName: string, written: Webhook | Webhook[] = []): (Webhook & { readonly path: string })[] {
  return [written].flat().map((hook) => ({ ...hook, path: hook.path ?? flowName }));
}

/** @param reference A hook's `secret` or `verifyToken`. */
export function secretNameOf(reference: string): string {
  return reference.replace(SECRET_REFERENCE, '$1');
}
