// Writes the files that follow from the source. With --check, fails if one is out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { z } from 'zod';
import { testFileSchema } from '../dist/test-runner/schema.js';
import { CATALOG } from '../dist/mcp-adapter/catalog/index.js';
import { listingOf } from '../dist/mcp-adapter/catalog/listing.js';
import { settingsSchema } from '../dist/project/settings/index.js';
import { definitionSchema } from '../dist/workflows/language/definition/schema.js';

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' or ');
  if (schema.enum) return schema.enum.length > 12 ? 'code' : schema.enum.map((value) => `\`${value}\``).join(', ');
  if (schema.type === 'array') return `list of ${typeOf(schema.items)}`;
  const range = schema.maximum === undefined ? '' : ` up to ${schema.maximum}`;
  return ([schema.type ?? 'any'].flat().join(' or ') + range).replace('integer', 'whole number');
}

/** These are described once, at the top of the page. */
const SHARED = ['error', 'tokenUsage', 'diagnosis', 'next_action'];

function fieldRows(schema, markOptional, prefix = '') {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const mark = markOptional && !schema.required?.includes(name) ? '?' : '';
    const row = `| \`${prefix}${name}${mark}\` | ${typeOf(field)} | ${field.description ?? ''} |`;
    const inner = field.items ?? field.anyOf?.[0] ?? field;
    return [
      row,
      ...(SHARED.includes(name) ? [] : fieldRows(inner, false, `${prefix}${name}${field.items ? '[]' : ''}.`)),
    ];
  });
}

function section(tool) {
  const { name, description, inputSchema, outputSchema } = listingOf(tool);
  const table = (heading, rows) => [`| ${heading} | Type | Notes |`, '| --- | --- | --- |', ...rows].join('\n');
  return [
    `## ${name}`,
    description,
    `Scope: \`${tool.scope}\`.`,
    table('Argument', fieldRows(inputSchema, true)),
    table('Reply field', fieldRows(outputSchema, false)),
  ].join('\n\n');
}

const editorSchema = (title, schema) =>
  JSON.stringify({ title, ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }) });

/** The file, or a section of it, is null when all its entries are commented out. */
const settingsAsSaved = z
  .strictObject(
    Object.fromEntries(Object.entries(settingsSchema.shape).map(([key, section]) => [key, section.nullable()])),
  )
  .nullable();

/** An entry of `environments` may leave out any key of a setting, or remove it with null. */
function asOverlay({ properties, additionalProperties, oneOf, ...schema }) {
  const orNull = (inner) => ({ anyOf: [asOverlay(inner), { type: 'null' }] });
  const forms = oneOf ?? schema.anyOf;
  return {
    ...schema,
    required: undefined,
    default: undefined,
    anyOf: forms?.map(asOverlay),
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, inner]) => [key, orNull(inner)])),
    additionalProperties: additionalProperties && orNull(additionalProperties),
  };
}

function settingsEditorSchema() {
  const schema = JSON.parse(editorSchema("A Steptrail project's settings", settingsAsSaved));
  const entry = z.toJSONSchema(settingsSchema.omit({ environments: true }), { io: 'input', target: 'draft-7' });
  const [environments] = schema.anyOf[0].properties.environments.anyOf;
  environments.additionalProperties = { anyOf: [asOverlay({ ...entry, $schema: undefined }), { type: 'null' }] };
  return JSON.stringify(schema);
}

const index = CATALOG.map(({ name, title }) => `| [\`${name}\`](#${name}) | ${title} |`);
const files = {
  'docs/reference/tools.md': [
    '<!-- Written by `npm run generate`, from the catalog and scripts/tools-intro.md. -->',
    readFileSync('scripts/tools-intro.md', 'utf8'),
    ['| Tool | Does |', '| --- | --- |', ...index].join('\n'),
    ...CATALOG.map(section),
  ].join('\n\n'),
  'flow.schema.json': editorSchema('A Steptrail flow', definitionSchema),
  'test.schema.json': editorSchema('Tests of a Steptrail flow', testFileSchema),
  'steptrail.schema.json': settingsEditorSchema(),
};

for (const [path, text] of Object.entries(files)) {
  const wanted = await format(text, { ...(await resolveConfig(path)), filepath: path });
  if (!process.argv.includes('--check')) writeFileSync(path, wanted);
  else if (readFileSync(path, 'utf8') !== wanted) throw new Error(`${path} is out of date. Run \`npm run generate\`.`);
}
