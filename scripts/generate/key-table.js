// Turns the JSON Schema of a map into a table, with a row for each key at any depth.
import { DURATION_PATTERN } from '../../dist/core/duration.js';
import { code, MAX_LISTED_VALUES, number, table } from './markdown.js';

const TYPE_NAMES = { string: 'text', integer: 'whole number', array: 'list', object: 'map' };

/** The members of a union, or else the schema itself. */
const formsOf = (schema) => (schema.anyOf ?? schema.oneOf)?.flatMap(formsOf) ?? [schema];

function typesOf(form) {
  if (form.const !== undefined) return [code(form.const)];
  if (form.enum) return form.enum.length > MAX_LISTED_VALUES ? ['text'] : form.enum.map(code);
  if (form.pattern?.startsWith(DURATION_PATTERN.source)) return ['duration'];
  if (form.maximum < Number.MAX_SAFE_INTEGER) return [`${number(form.minimum)} to ${number(form.maximum)}`];
  return [form.type ?? 'any'].flat().map((type) => TYPE_NAMES[type] ?? type);
}

/** The keys of a map, or of a list's items. A key that several members of a union have is described by the first. */
function keysOf(schema) {
  const maps = formsOf(schema)
    .flatMap((form) => (form.items ? formsOf(form.items) : form))
    .filter((form) => form.properties);
  const names = new Set(maps.flatMap((map) => Object.keys(map.properties)));
  return [...names].map((name) => {
    const variants = maps.flatMap((map) => map.properties[name] ?? []);
    const isRequired = maps.every((map) => map.required?.includes(name));
    return { name, variants, isRequired };
  });
}

function meaningOf(path, variants, isRequired) {
  const [{ description, default: fallback }] = variants;
  if (!description) throw new Error(`The key ${path} needs a .describe() in its schema. The reference shows it.`);
  const hasDefault = fallback !== undefined && fallback !== '' && typeof fallback !== 'object';
  return [isRequired && 'Required.', description, hasDefault && `Default ${code(fallback)}.`].filter(Boolean).join(' ');
}

function rowsOf(schema, links, prefix) {
  return keysOf(schema).flatMap(({ name, variants, isRequired }) => {
    const path = prefix + name;
    const forms = variants.flatMap(formsOf);
    const types = [...new Set(forms.flatMap(typesOf))].join(', ');
    const row = (key) => [key, types, meaningOf(path, variants, isRequired)];
    if (links[path]) return [row(`[${code(path)}](${links[path]})`)];
    const inner = rowsOf(variants[0], links, `${path}${forms.some((form) => form.items) ? '[]' : ''}.`);
    const isOnlySection = inner.length > 0 && !variants[0].description;
    return isOnlySection ? inner : [row(code(path)), ...inner];
  });
}

/** @param links Where a key is explained. The keys inside such a one are left to that place. */
export const keyTable = (schema, links = {}) => table(['Key', 'Type', 'Meaning'], rowsOf(schema, links, ''));
