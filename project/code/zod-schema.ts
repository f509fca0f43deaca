import { z } from 'zod';
import { isRecord, type JsonObject } from '../../core/json.js';

/** A project may have its own copy of zod, so `instanceof` will not do. */
export function isZodSchema(value: unknown): value is z.ZodType {
  return isRecord(value) && 'safeParseAsync' in value;
}

/** The JSON Schema of what a zod schema accepts. Null if it cannot be converted, as one of zod 3 cannot. */
export function inputJsonSchema(schema: z.ZodType): JsonObject | null {
  try {
    return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as JsonObject;
  } catch {
    return null;
  }
}
