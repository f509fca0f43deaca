/**
 * Rewrites a tool's input schema in the part of JSON Schema that every MCP client and model provider takes. They refuse
 * a whole request over one tool, and Claude Code sends an argument that has no type as a string.
 *
 * Every schema in the result has one `type` or an `anyOf`, and every array has `items`. A keyword that some refuse moves
 * into the description. The result only guides a model: arguments are still checked against the original.
 */
import { isList, isRecord, mapValues, ownValue } from './json.js';
import { asRecord, asRecords, asText, type Loose } from './loose.js';

const NUMBER_KEYWORDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];

/** Gemini refuses a keyword on a type that it does not apply to. */
const KEYWORDS_OF_TYPE: Readonly<Record<string, readonly string[]>> = {
  object: [
    'properties',
    'required',
    'additionalProperties',
    'patternProperties',
    'propertyNames',
    'minProperties',
    'maxProperties',
  ],
  array: ['items', 'prefixItems', 'minItems', 'maxItems', 'uniqueItems', 'contains'],
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  number: NUMBER_KEYWORDS,
  integer: NUMBER_KEYWORDS,
  boolean: [],
  null: [],
};
const ALL_TYPES = ['object', 'array', 'string', 'number', 'boolean', 'null'];
const TYPED_KEYWORDS = Object.values(KEYWORDS_OF_TYPE).flat();

const BOUNDS = ['minimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems'];
/** Keywords that are of no use to a model. */
const DROPPED = ['$schema', '$anchor', '$comment', '$defs', 'definitions', 'nullable'];

/** The schema for "any value" needs a depth limit, since each array in it needs `items` of its own. */
const NESTED_LISTS = 2;
/** References and unions are expanded in place, which a small schema can make endless. */
const MAX_EXPANSIONS = 1000;

interface Scope {
  /** The schema that `#` means. */
  readonly root: Loose;
  /** The targets of the references that led here. */
  readonly followed: readonly unknown[];
  readonly budget: { expansions: number };
}

const scopeOf = (root: Loose): Scope => ({ root, followed: [root], budget: { expansions: MAX_EXPANSIONS } });

const listOf = (value: unknown): readonly unknown[] => (isList(value) ? value : []);

function filterKeys(schema: Loose, keeps: (key: string, value: unknown) => boolean): Loose {
  return Object.fromEntries(Object.entries(schema).filter(([key, value]) => value !== undefined && keeps(key, value)));
}

const withoutUndefined = (schema: Loose): Loose => filterKeys(schema, () => true);

function anyValue(nestedLists = NESTED_LISTS): Loose {
  const anyOf = ALL_TYPES.flatMap((type): Loose[] => {
    if (type !== 'array') return [{ type }];
    return nestedLists === 0 ? [] : [{ type, items: anyValue(nestedLists - 1) }];
  });
  return { anyOf };
}

/** One schema with the rules of both. Where they have the same keyword, the second wins. */
function merged(first: Loose, second: Loose): Loose {
  const both = { ...first, ...second };
  if (first.properties && second.properties)
    both.properties = { ...asRecord(first.properties), ...asRecord(second.properties) };
  if (first.required && second.required) both.required = [...listOf(first.required), ...listOf(second.required)];
  return both;
}

function targetOf(reference: string, root: Loose): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const names = reference.split('/').slice(1);
  return names.reduce<unknown>(
    (parent, name) => ownValue(Object(parent) as Loose, name.replaceAll('~1', '/').replaceAll('~0', '~')),
    root,
  );
}

/** Writes out `$ref` and `allOf`. Where a schema refers to itself, only its type is kept. */
function flatten(given: unknown, outer: Scope): [Loose, Scope] {
  const { $id, $ref, allOf, ...own } = asRecord(given);
  let scope = typeof $id === 'string' ? { ...outer, root: asRecord(given) } : outer;
  const parts: unknown[] = [...listOf(allOf)];
  if (typeof $ref === 'string') {
    const target = targetOf($ref, scope.root);
    const isEndless = scope.followed.includes(target) || scope.budget.expansions-- <= 0;
    parts.push(isEndless ? filterKeys(asRecord(target), (key) => key === 'type' || key === 'nullable') : target);
    scope = { ...scope, followed: [...scope.followed, target] };
  }
  const flattened = parts.map((part) => flatten(part, scope));
  const followed = [...new Set([...scope.followed, ...flattened.flatMap(([, inner]) => inner.followed)])];
  const root = flattened.find(([, inner]) => inner.root !== scope.root)?.[1].root ?? scope.root;
  return [[...flattened.map(([part]) => part), own].reduce(merged), { ...scope, root, followed }];
}

const ONE_SCHEMA = ['items', 'additionalProperties'];
const SCHEMA_LISTS = ['anyOf', 'oneOf', 'prefixItems', 'items'];

function writeOut(given: unknown, outer: Scope): unknown {
  if (!isRecord(given)) return given;
  const [schema, scope] = flatten(given, outer);
  const inner = (each: unknown): unknown => writeOut(each, scope);
  const kept = filterKeys(schema, (key) => key !== '$defs' && key !== 'definitions');
  return mapValues(kept, (value, key) => {
    if (key === 'properties') return mapValues(asRecord(value), inner);
    if (isList(value)) return SCHEMA_LISTS.includes(key) ? value.map(inner) : value;
    return ONE_SCHEMA.includes(key) ? inner(value) : value;
  });
}

/** The schema with its references written out, so that each part can be shown alone. Values are still checked against the original. */
export function withoutReferences(schema: Loose): Loose {
  return asRecord(writeOut(schema, scopeOf(schema)));
}

function typeOfValue(value: unknown): string {
  if (value === null) return 'null';
  return isList(value) ? 'array' : typeof value;
}

function allowedValues(schema: Loose): readonly unknown[] | undefined {
  if ('const' in schema) return [schema.const];
  return isList(schema.enum) ? schema.enum : undefined;
}

/** The types that the schema names, or else those that it implies. Empty if it takes any value. */
function typesOf(schema: Loose): string[] {
  const named = [schema.type].flat().filter((type) => Object.keys(KEYWORDS_OF_TYPE).includes(type as string));
  if (named.length > 0) return [...new Set(schema.nullable === true ? [...named, 'null'] : named)] as string[];
  const values = allowedValues(schema);
  if (values) return [...new Set(values.map(typeOfValue))];
  return ['object', 'array'].filter((type) => KEYWORDS_OF_TYPE[type]?.some((keyword) => keyword in schema));
}

function withNote(schema: Loose, rules: Loose): Loose {
  if (Object.keys(rules).length === 0) return schema;
  const note = `Must also fit ${JSON.stringify(rules)}.`;
  return { ...schema, description: [asText(schema.description), note].filter(Boolean).join(' ') };
}

function otherProperties(schema: unknown, scope: Scope): Loose | false | undefined {
  if (schema === false) return false;
  return Object.keys(asRecord(schema)).length > 0 ? rewrite(schema, scope) : undefined;
}

function objectKeywords(schema: Loose, scope: Scope): Loose {
  // Without the patterns, a rule for the other properties would apply to those that match them too.
  const others = schema.patternProperties ? undefined : schema.additionalProperties;
  const required = [...new Set(listOf(schema.required))].filter((name) => typeof name === 'string');
  // Gemini refuses a required property that is not described.
  const undescribed = required.filter((name) => !Object.hasOwn(asRecord(schema.properties), name));
  const described = filterKeys(asRecord(schema.properties), (_, property) => property !== false);
  const properties = { ...described, ...Object.fromEntries(undescribed.map((name) => [name, asRecord(others)])) };
  return {
    properties: Object.keys(properties).length > 0 ? mapValues(properties, (each) => rewrite(each, scope)) : undefined,
    required: required.length > 0 ? required : undefined,
    additionalProperties: otherProperties(others, scope),
  };
}

function arrayKeywords({ items, prefixItems, additionalItems, maxItems }: Loose, scope: Scope): Loose {
  // Before draft 2020-12, a tuple was a list in `items`.
  const [tuple, rest] = isList(items) ? [items, additionalItems] : [listOf(prefixItems), items];
  const endsWithTuple = typeof maxItems === 'number' && maxItems <= tuple.length;
  const members = [...tuple, ...(endsWithTuple && tuple.length > 0 ? [] : [rest])].filter((each) => each !== false);
  const takesAnyValue = members.some((member) => Object.keys(asRecord(member)).length === 0);
  if (takesAnyValue) return { items: anyValue() };
  return { items: rewrite(members.length > 1 ? { anyOf: members } : members[0], scope) };
}

/** The schema for the values of one type. */
function ofType(type: string, schema: Loose, scope: Scope): Loose {
  const applies = (key: string): boolean => !TYPED_KEYWORDS.includes(key) || !!KEYWORDS_OF_TYPE[type]?.includes(key);
  const rules = filterKeys(schema, (key) => applies(key) && ![...DROPPED, 'type', 'const', 'enum'].includes(key));
  const values = allowedValues(schema)?.filter((value) => typeOfValue(value) === type.replace('integer', 'number'));
  // Gemini takes only an enum of texts, none of them empty.
  const isPlainEnum = type === 'string' && values?.length && !values.includes('');
  const kept: Loose = {
    type,
    ...filterKeys(rules, (key, value) => BOUNDS.includes(key) && typeof value === 'number'),
    ...(isPlainEnum && { enum: values }),
    ...(type === 'object' && objectKeywords(rules, scope)),
    ...(type === 'array' && arrayKeywords(rules, scope)),
  };
  const noted = {
    ...rules,
    enum: type === 'null' ? undefined : values,
    prefixItems: isList(rules.items) ? rules.items : rules.prefixItems,
    propertyNames: JSON.stringify(rules.propertyNames) === '{"type":"string"}' ? undefined : rules.propertyNames,
    // zod spells each format out as a long pattern too.
    pattern: rules.format === undefined ? rules.pattern : undefined,
  };
  return withNote(
    withoutUndefined(kept),
    filterKeys(noted, (key) => !(key in kept)),
  );
}

/** The schema as alternatives that have one type each. */
function alternativesOf(schema: Loose, scope: Scope): Loose[] {
  const { anyOf, oneOf, ...common } = schema;
  const branches = listOf(anyOf ?? oneOf).filter((branch) => branch !== false);
  if (branches.length > 0 && scope.budget.expansions-- > 0) {
    return branches.flatMap((branch) => {
      const rewritten = rewrite({ allOf: [common, branch] }, scope);
      return rewritten.anyOf ? asRecords(rewritten.anyOf) : [rewritten];
    });
  }
  const types = typesOf(common);
  if (types.length > 0) return types.map((type) => ofType(type, common, scope));
  return asRecords(anyValue().anyOf);
}

function rewrite(given: unknown, outer: Scope): Loose {
  const [{ title, description, default: byDefault, ...rules }, scope] = flatten(given, outer);
  const alternatives = alternativesOf(rules, scope);
  const [only] = alternatives;
  const shape = only && alternatives.length === 1 ? only : { anyOf: alternatives };
  const told = [asText(description), asText(shape.description)].filter(Boolean).join(' ');
  return withoutUndefined({ ...shape, title: asText(title), description: asText(told), default: byDefault });
}

/**
 * The root may not be a union, so it gets the properties of all its alternatives, and requires those that all require.
 */
function asOneObject({ anyOf, ...root }: Loose): Loose {
  if (!anyOf && root.type === 'object') return root;
  const objects = asRecords(anyOf).filter(({ type }) => type === 'object');
  const names = [...new Set(objects.flatMap(({ properties }) => Object.keys(asRecord(properties))))];
  function propertyOf(name: string): unknown {
    const given = objects.flatMap(({ properties }) => ownValue(asRecord(properties), name) ?? []);
    const distinct = [...new Map(given.map((each) => [JSON.stringify(each), each])).values()];
    return distinct.length === 1 ? distinct[0] : { anyOf: distinct.flatMap((each) => asRecord(each).anyOf ?? each) };
  }
  const required = names.filter((name) => objects.every((each) => listOf(each.required).includes(name)));
  return {
    ...filterKeys(root, (key) => key === 'description'),
    properties: Object.fromEntries(names.map((name) => [name, propertyOf(name)])),
    ...(required.length > 0 && { required }),
  };
}

export function portableSchema(schema: Loose): Loose & { readonly type: 'object' } {
  const rewritten = rewrite(schema, scopeOf(schema));
  // OpenAI needs `properties` even when there are none.
  return { properties: {}, ...asOneObject(rewritten), type: 'object' };
}
