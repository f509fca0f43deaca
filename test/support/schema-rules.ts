/** What MCP clients and model providers refuse in a tool's input schema, by their source and their reported errors. */
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';

const [draft7, draft2020] = [new Ajv(), new Ajv2020()];

function nodesOf(schema, path = '#'): [string, any][] {
  if (typeof schema !== 'object' || schema === null) return [[path, schema]];
  const under = (key: string) => Object.entries(schema[key] ?? {}).map(([name, child]) => [`${key}/${name}`, child]);
  const children = [
    ...['properties', 'anyOf', 'oneOf', 'allOf', 'prefixItems', '$defs'].flatMap(under),
    ...(Array.isArray(schema.items) ? under('items') : 'items' in schema ? [['items', schema.items]] : []),
    ...(typeof schema.additionalProperties === 'object' ? [['additionalProperties', schema.additionalProperties]] : []),
  ];
  return [[path, schema], ...children.flatMap(([key, child]) => nodesOf(child, `${path}/${key}`))];
}

/** Gives a finder of the places where a rule is broken. */
const anywhere = (message: string, isBroken: (node, path: string) => unknown) => (schema) =>
  nodesOf(schema).flatMap(([path, node]) => (isBroken(Object(node), path) ? `${path}: ${message}` : []));
const atRoot = (message: string, isBroken: (root) => unknown) => (schema) => (isBroken(schema) ? [message] : []);
const allOf =
  (...rules) =>
  (schema): string[] =>
    rules.flatMap((rule) => rule(schema));

const arrayHasItems = anywhere('array has no items', ({ type, items }) => [type].flat().includes('array') && !items);
const rootIsPlainObject = atRoot(
  'the root must be an object, with no oneOf, anyOf, allOf, enum or not',
  (root) => root.type !== 'object' || ['oneOf', 'anyOf', 'allOf', 'enum', 'not'].some((key) => key in root),
);

/** The fields of Gemini's Schema. Clients take `additionalProperties` out themselves. */
const GEMINI_FIELDS =
  `type format title description nullable enum items minItems maxItems properties required minProperties
  maxProperties minLength maxLength pattern example anyOf default minimum maximum additionalProperties`.split(/\s+/);

export const refusalsBy = {
  'VS Code': allOf(
    atRoot('tool parameters do not match JSON schema', (root) => !draft7.validateSchema(root)),
    arrayHasItems,
  ),
  OpenAI: allOf(
    rootIsPlainObject,
    arrayHasItems,
    atRoot('object schema missing properties', ({ properties }) => !properties),
    anywhere('items is not of type object or boolean', ({ items }) => Array.isArray(items)),
    anywhere('the pattern is not supported', ({ pattern = '' }) => /\(\?<?[=!]|\\p\{/.test(pattern)),
  ),
  Anthropic: allOf(
    rootIsPlainObject,
    atRoot('JSON schema is invalid. It must match draft 2020-12', (root) => !draft2020.validateSchema(root)),
    atRoot('Property keys should match pattern', ({ properties = {} }) =>
      Object.keys(properties).some((name) => !/^[\w.-]{1,64}$/.test(name)),
    ),
  ),
  Gemini: allOf(
    arrayHasItems,
    anywhere('Unknown name', (node) => Object.keys(node).some((key) => !GEMINI_FIELDS.includes(key))),
    anywhere('type must be specified, and be no list', ({ type, anyOf }) => typeof type !== 'string' && !anyOf),
    anywhere('items is only allowed for ARRAY', ({ type, items }) => items && type !== 'array'),
    anywhere('only allowed for OBJECT', (node) => (node.properties ?? node.required) && node.type !== 'object'),
    anywhere('required property is not defined', ({ required = [], properties = {} }) =>
      required.some((name) => !Object.hasOwn(properties, name)),
    ),
    anywhere('enum must hold strings that are not empty', (node) =>
      node.enum?.some((value) => typeof value !== 'string' || value === ''),
    ),
    anywhere(
      'format is not supported',
      ({ type, format = 'enum' }) => type === 'string' && !/^(enum|date-time)$/.test(format),
    ),
  ),
  'Claude Code': anywhere(
    'an argument with no type is sent as a string',
    ({ type, anyOf, $ref }, path) => /^#\/properties\/[^/]+$/.test(path) && !type && !anyOf && !$ref,
  ),
};

export const allRefusals = (schema): string[] =>
  Object.entries(refusalsBy).flatMap(([peer, refusals]) => refusals(schema).map((refusal) => `${peer}: ${refusal}`));

/** Valid schemas that one of them refuses as they are written, each with a value that fits. */
export const AWKWARD: Record<string, [schema: object, fits: unknown]> = {
  anything: [{}, { amount: 5 }],
  list: [{ type: 'array' }, [1, ['a'], { b: null }]],
  rows: [{ type: 'array', items: { type: 'array' } }, [[1, 'a']]],
  maybeList: [{ type: ['array', 'null'], minItems: 1 }, null],
  pair: [{ type: 'array', prefixItems: [{ type: 'string' }, { type: 'number' }] }, ['a', 1]],
  numbers: [{ enum: [1, 2] }, 2],
  mixed: [{ enum: ['a', '', 1, null] }, ''],
  fixed: [{ const: 'a' }, 'a'],
  link: [{ type: 'string', format: 'uri' }, 'https://example.com/'],
  word: [{ type: 'string', pattern: '^\\p{L}+$' }, 'é'],
  positive: [{ type: 'number', exclusiveMinimum: 0, multipleOf: 0.5 }, 1.5],
  undescribed: [{ type: 'object', required: ['id'] }, { id: 1 }],
  untyped: [{ properties: { type: { type: 'string' }, items: true } }, { type: 'a', items: 1 }],
  either: [
    { type: 'object', properties: { a: { type: 'string' } }, oneOf: [{ required: ['a'] }, { required: ['b'] }] },
    { b: 1 },
  ],
  both: [{ allOf: [{ type: 'object', properties: { a: { type: 'string' } } }, { required: ['b'] }] }, { a: 'a', b: 1 }],
  byPattern: [
    { type: 'object', patternProperties: { '^x': { type: 'number' } }, additionalProperties: false },
    { x: 1 },
  ],
  tree: [
    { type: 'object', properties: { children: { type: 'array', items: { $ref: '#' } } } },
    { children: [{ children: [] }] },
  ],
  defined: [{ $defs: { id: { type: 'integer' } }, type: 'array', items: { $ref: '#/$defs/id' }, default: null }, [1]],
};

export const AWKWARD_INPUTS = Object.fromEntries(Object.entries(AWKWARD).map(([name, [schema]]) => [name, schema]));
