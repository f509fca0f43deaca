/** `ignore` in steptrail.yaml: the faults and warnings that health is not to report. */
import { z } from 'zod';
import { CODES, WARNING_CODES } from '../../core/diagnosis-codes.js';

const faultCodes = Object.entries(CODES).flatMap(([code, isFault]) => (isFault ? code : []));

const ignoreRule = z
  .strictObject({
    workflow: z.string().min(1).optional().describe('The workflow at fault, or the parent that failed with it.'),
    errorType: z.string().min(1).optional().describe('The type of the error, or of any of its causes.'),
    errorText: z
      .string()
      .min(1)
      .optional()
      .describe('Text that the error contains, as a variant shows it. It is case-sensitive.'),
    code: z
      .enum([...new Set([...faultCodes, ...WARNING_CODES])])
      .optional()
      .describe('The code of a fault or a warning.'),
    cause: z
      .string({ error: "must be a group's `cause`, in quotes." })
      .min(1)
      .optional()
      .describe("A group's `cause`, with all its present and future variants. Add `errorText` to match only one."),
    until: z
      .union([z.iso.date(), z.iso.datetime({ offset: true })], {
        error: 'must be a date, such as 2027-03-01, or a time with its zone, such as 2027-03-01T09:00:00Z.',
      })
      .optional()
      .describe('When the entry stops applying. A date means its start, in UTC.'),
  })
  .refine(
    ({ workflow, errorType, errorText, code, cause }) =>
      (workflow ?? errorType ?? errorText ?? code ?? cause) !== undefined,
    'needs `workflow`, `errorType`, `errorText`, `code` or `cause`, or it would hide every fault.',
  );

export const ignoreSettings = z
  .array(ignoreRule)
  .default([])
  .describe('Faults and warnings that health only counts. An entry applies when all that it names matches.');

export type IgnoreRule = z.infer<typeof ignoreRule>;
