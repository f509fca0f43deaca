// The JSON Schemas that give editors completion.
import { z } from 'zod';
import { testFileSchema } from '../../dist/test-runner/schema.js';
import { settingsSchema } from '../../dist/project/settings/index.js';
import { definitionSchema } from '../../dist/workflows/language/definition/schema.js';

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

export const EDITOR_SCHEMAS = {
  'flow.schema.json': editorSchema('A Steptrail flow', definitionSchema),
  'test.schema.json': editorSchema('Tests of a Steptrail flow', testFileSchema),
  'steptrail.schema.json': settingsEditorSchema(),
};
