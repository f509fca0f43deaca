/** A flow's `concurrency`: how many executions with one key may run at once. */
import { z } from 'zod';
import { ON_FULL, SLOT_LIMITS } from '../../../core/slots.js';
import { checkExpressions, checkField, type VisibleNames } from './check-expression.js';
import { templateFields } from './fields.js';
import type { Problem } from './problems.js';

const NOT_A_MAP =
  'must be a map, as in { limit: 1 }. To limit the items of a `forEach`, put `concurrency` on that step.';

export const concurrencySchema = z.strictObject(
  {
    key: z
      .string()
      .min(1)
      .optional()
      .describe("Executions with the same key share the limit. It sees `inputs` and `vars`. Default the flow's name."),
    limit: z
      .int()
      .min(1)
      .max(SLOT_LIMITS.slots, `is over the limit of ${SLOT_LIMITS.slots}.`)
      .describe('How many may run at once.'),
    onFull: z
      .enum(ON_FULL)
      .optional()
      .describe(
        'At the limit, a new execution waits (`queue`, the default), ends CANCELED (`skip`), or cancels the oldest one that runs (`replace`). With `latest`, only the newest start waits, and none runs after a newer one.',
      ),
  },
  { error: ({ code }) => (code === 'invalid_type' ? NOT_A_MAP : undefined) },
);

/** In TypeScript a function takes the place of an expression. */
export const codeKeySchema = z.custom<unknown>(
  (key) => typeof key === 'function' || (typeof key === 'string' && key !== '' && !key.includes('${{')),
  'must be plain text, or a function of the input.',
);

export const codeConcurrencySchema = concurrencySchema.extend({ key: codeKeySchema.optional() });

/** The key is worked out before the run has an id or a step, so that a start can be refused. */
export function startKeyProblems(
  kind: 'concurrency' | 'debounce',
  key: string | undefined,
  visible: VisibleNames,
): Problem[] {
  const tooEarly = ([name]: readonly string[]): string | undefined =>
    name === 'steps' || name === 'execution' ? `a ${kind} key sees only \`inputs\` and \`vars\`.` : undefined;
  return templateFields(key, [kind, 'key']).flatMap((field) => {
    const problems = checkExpressions(field, tooEarly);
    return problems.length > 0 ? problems : checkField(field, visible);
  });
}
