import { z } from 'zod';
import { isList, isRecord, mapValues } from '../../core/json.js';
import type { Tool } from './tool.js';

interface ObjectSchema {
  readonly type: 'object';
  readonly [key: string]: unknown;
}

export interface ListedTool {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly inputSchema: ObjectSchema;
  readonly outputSchema: ObjectSchema;
  readonly annotations: Readonly<
    Record<'readOnlyHint' | 'destructiveHint' | 'idempotentHint' | 'openWorldHint', boolean>
  > & { readonly title: string };
}

/** Some model providers refuse a list of types, and take the same as `anyOf`. */
function withSingleTypes(part: unknown): unknown {
  if (isList(part)) return part.map(withSingleTypes);
  if (!isRecord(part)) return part;
  const walked = mapValues(part, withSingleTypes);
  const { type: types, ...rest } = walked;
  return isList(types) ? { anyOf: types.map((type) => ({ type })), ...rest } : walked;
}

/** With `io: 'input'`, zod allows additional properties, which leaves room for new reply fields. */
function jsonSchemaOf(schema: z.ZodObject): ObjectSchema {
  const converted = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      // Each costs a model tokens, and tells it nothing.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.format === 'uuid') delete jsonSchema.pattern;
    },
  });
  // Clients that know only draft 7 refuse the name of a later one, and these schemas mean the same in both.
  delete converted.$schema;
  return { ...mapValues(converted, withSingleTypes), type: 'object' };
}

const listed = new WeakMap<Tool, ListedTool>();

/** A tool with its exact schemas. */
export function listingOf(tool: Tool): ListedTool {
  const { name, title, description, effect } = tool;
  const reads = effect === 'reads';
  const listing = listed.get(tool) ?? {
    name,
    title,
    description,
    inputSchema: tool.flowInput ? { ...tool.flowInput, type: 'object' as const } : jsonSchemaOf(tool.input),
    outputSchema: jsonSchemaOf(z.object({ summary: z.string(), ...tool.output.shape })),
    annotations: {
      title,
      readOnlyHint: reads,
      destructiveHint: effect === 'alters',
      idempotentHint: reads,
      openWorldHint: !reads,
    },
  };
  listed.set(tool, listing);
  return listing;
}
