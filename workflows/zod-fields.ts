/** An approval's fields, written in zod. Only the schemas' own methods are called, so zod stays out of runs that have none. */
import type { z } from 'zod';
import type { ApprovalForm, Values } from '../core/approval.js';
import { isRecord, mapValues, type JsonObject } from '../core/json.js';
import { describeIssues } from './define-workflow.js';

export type ZodFields = Readonly<Record<string, z.ZodType>>;

export function isZodFields(fields: unknown): fields is ZodFields {
  return isRecord(fields) && Object.values(fields).every((schema) => isRecord(schema) && 'toJSONSchema' in schema);
}

function isOptional(schema: z.ZodType): boolean {
  const parsed = schema.safeParse(undefined);
  return parsed.success && parsed.data === undefined;
}

function isNullable(schema: z.ZodType): boolean {
  return schema.safeParse(null).data === null;
}

/** JSON has no `undefined`, so an optional field that is left empty is null there. Where null is a value too, it stays. */
function parseField(schema: z.ZodType, value: unknown): z.ZodSafeParseResult<unknown> {
  const isLeftEmpty = value === null && isOptional(schema) && !isNullable(schema);
  return schema.safeParse(isLeftEmpty ? undefined : value);
}

function whyFieldRejects(schema: z.ZodType, value: unknown, root: string): string | undefined {
  const issues = parseField(schema, value).error?.issues;
  return issues && describeIssues(issues, root);
}

export function formOf(schemas: ZodFields): ApprovalForm {
  const unfit: [name: string, why: string][] = [];
  const fields = mapValues(schemas, (schema, name): JsonObject => {
    const json = { ...schema.toJSONSchema({ io: 'input', unrepresentable: 'any' }), $schema: undefined };
    const field = JSON.parse(JSON.stringify(json)) as JsonObject;
    // zod itself does not check a default.
    const why = field.default === undefined ? undefined : whyFieldRejects(schema, field.default, name);
    if (why !== undefined) unfit.push([name, why]);
    return isOptional(schema) ? { ...field, default: null } : field;
  });
  return { fields, unfitDefaults: unfit.length > 0 ? Object.fromEntries(unfit) : undefined };
}

export function whyValuesAreInvalid(schemas: ZodFields, values: Values): string | undefined {
  const reasons = Object.entries(schemas).flatMap(
    ([name, schema]) => whyFieldRejects(schema, values[name], `values.${name}`) ?? [],
  );
  return reasons.length > 0 ? reasons.join('; ') : undefined;
}

/** Throws if a deploy has changed the schemas so that values which were accepted no longer match. */
export function parseValues(schemas: ZodFields, values: Values): Values {
  return mapValues(schemas, (schema, name) => {
    const parsed = parseField(schema, values[name]);
    if (parsed.success) return parsed.data;
    throw new Error(`An approved value no longer fits its field: ${describeIssues(parsed.error.issues, name)}`);
  });
}
