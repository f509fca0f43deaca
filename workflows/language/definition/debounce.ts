/** A flow's `debounce`: starts that come in quick succession become one run. */
import { z } from 'zod';
import { badDurationMessage, DURATION_PATTERN, parseDuration } from '../../../core/duration.js';
import { codeKeySchema } from './concurrency.js';

const error = ({ input }: { input?: unknown }): string | undefined =>
  input === undefined ? undefined : badDurationMessage(input);

const span = z
  .string({ error })
  .refine((text) => parseDuration(text) !== undefined, { error })
  .refine((text) => parseDuration(text) !== 0, 'must be longer than zero.')
  .meta({ pattern: DURATION_PATTERN.source });

function debounceSchemaOf<Key extends z.ZodType>(
  key: Key,
): z.ZodObject<{ key: z.ZodOptional<Key>; period: z.ZodString; max: z.ZodOptional<z.ZodString> }, z.core.$strict> {
  return z.strictObject(
    {
      key: key
        .optional()
        .describe('Starts with the same key become one run. It sees `inputs` and `vars`. By default all starts do.'),
      period: span.describe('How long the run waits for another start after each one.'),
      max: span.optional().describe('The longest that it waits in all, from its first start.'),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'must be a map, as in { period: 30s }.' : undefined) },
  );
}

const maxCoversPeriod = z.refine<{ period: string; max?: string }>(
  ({ period, max }) => (parseDuration(max) ?? Infinity) >= (parseDuration(period) ?? 0),
  { path: ['max'], error: 'limits the whole wait, so it must be at least `period`.' },
);

export const debounceSchema = debounceSchemaOf(z.string().min(1)).check(maxCoversPeriod);
export const codeDebounceSchema = debounceSchemaOf(codeKeySchema).check(maxCoversPeriod);
