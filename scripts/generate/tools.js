// The tools' arguments and replies, from the catalog.
import { CATALOG } from '../../dist/mcp-adapter/catalog/index.js';
import { listingOf } from '../../dist/mcp-adapter/catalog/listing.js';
import { TOOL_SETS } from '../../dist/mcp-adapter/catalog/tool-sets.js';
import { code, MAX_LISTED_VALUES, table } from './markdown.js';

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' or ');
  if (schema.enum) return schema.enum.length > MAX_LISTED_VALUES ? 'code' : schema.enum.map(code).join(', ');
  if (schema.type === 'array') return `list of ${typeOf(schema.items)}`;
  const range = schema.maximum === undefined ? '' : ` up to ${schema.maximum}`;
  return ([schema.type ?? 'any'].flat().join(' or ') + range).replace('integer', 'whole number');
}

/** These are described once, at the top of the page. */
const SHARED = ['error', 'tokenUsage', 'diagnosis', 'next_action'];

function fieldRows(schema, markOptional, prefix = '') {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const mark = markOptional && !schema.required?.includes(name) ? '?' : '';
    const inner = field.items ?? field.anyOf?.[0] ?? field;
    return [
      [code(prefix + name + mark), typeOf(field), field.description ?? ''],
      ...(SHARED.includes(name) ? [] : fieldRows(inner, false, `${prefix}${name}${field.items ? '[]' : ''}.`)),
    ];
  });
}

function section(tool) {
  const { name, description, inputSchema, outputSchema } = listingOf(tool);
  return [
    `## ${name}`,
    description,
    `Scope: \`${tool.scope}\`.`,
    table(['Argument', 'Type', 'Notes'], fieldRows(inputSchema, true)),
    table(['Reply field', 'Type', 'Notes'], fieldRows(outputSchema, false)),
  ].join('\n\n');
}

const index = CATALOG.map(({ name, title }) => [`[${code(name)}](#${name})`, title]);

const sets = Object.entries(TOOL_SETS).map(([name, tools]) => [code(name), tools.map(code).join(', ')]);

export const TOOLS = {
  'tool sets': table(['Set', 'Tools'], sets),
  tools: [table(['Tool', 'Does'], index), ...CATALOG.map(section)].join('\n\n'),
};
