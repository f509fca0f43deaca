import { Ajv2020 } from 'ajv/dist/2020.js';
import { z } from 'zod';
import { portableSchema } from '../../core/portable-schema.js';
import { inputSchemaOf } from '../../workflows/language/definition/walk.js';
import { allRefusals, AWKWARD } from '../support/schema-rules.js';

const ajv = new Ajv2020({ strict: false });
const ofInput = (schema) => (portableSchema(inputSchemaOf({ value: schema })).properties as any).value;

test.each(Object.entries(AWKWARD))(
  '%s is refused as written, and once rewritten still takes its value',
  (_, [schema, value]) => {
    const written = inputSchemaOf({ value: schema as never });
    expect(allRefusals(written)).not.toEqual([]);
    expect(allRefusals(portableSchema(written))).toEqual([]);
    expect(ajv.validate(portableSchema(written), { value })).toBe(true);
  },
);

test.each([
  ['items after a tuple', { type: 'array', prefixItems: [{ type: 'string' }] }, ['sum', 1, null]],
  ['any value in a tuple', { type: 'array', prefixItems: [{ type: 'string' }, true], items: false }, ['a', 1]],
  [
    'a required property that matches a pattern',
    { required: ['x1'], patternProperties: { '^x': { type: 'number' } }, additionalProperties: { type: 'string' } },
    { x1: 1 },
  ],
  [
    'null at the end of a chain',
    { type: 'object', nullable: true, properties: { next: { $ref: '#/properties/value' } } },
    { next: { next: null } },
  ],
])('a client that checks arguments takes %s', (_, schema, value) => {
  const written = { type: 'object', properties: { value: schema } };
  expect([written, portableSchema(written)].map((each) => ajv.validate(each, { value }))).toEqual([true, true]);
  expect(allRefusals(portableSchema(written))).toEqual([]);
});

test('a closed tuple takes only the types of its members', () => {
  const tuple = { type: 'array', prefixItems: [{ type: 'string' }, { type: 'number' }] };
  for (const end of [{ items: false }, { maxItems: 2 }])
    expect(ofInput({ ...tuple, ...end }).items).toEqual({ anyOf: tuple.prefixItems });
});

test('a plain schema is left as it is', () => {
  const schema = {
    type: 'object',
    properties: {
      size: { type: 'string', enum: ['S', 'M'], default: 'S', description: 'Of the hat.' },
      counts: { type: 'array', items: { type: 'integer', minimum: 0 }, maxItems: 3 },
    },
    required: ['counts'],
    additionalProperties: false,
  };
  expect(portableSchema(schema)).toEqual(schema);
});

test('a rule that is taken out is told in the description', () => {
  expect(ofInput({ description: 'A port.', type: 'integer', enum: [80, 443], exclusiveMinimum: 0 })).toEqual({
    type: 'integer',
    description: 'A port. Must also fit {"exclusiveMinimum":0,"enum":[80,443]}.',
  });
});

test("a reference is written out, from the input's own definitions", () => {
  expect(ofInput(AWKWARD.defined[0]).anyOf).toMatchObject([
    { type: 'array', items: { type: 'integer' } },
    { type: 'null' },
  ]);
});

test('a union at the root becomes one object with the arguments of all its members', () => {
  const union = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('mail'), to: z.email() }),
    z.object({ kind: z.literal('call'), at: z.tuple([z.int(), z.int()]) }),
  ]);
  const schema = portableSchema(z.toJSONSchema(union));
  expect(allRefusals(schema)).toEqual([]);
  expect(schema).toMatchObject({ required: ['kind'], properties: { to: { type: 'string' }, at: { type: 'array' } } });
  expect(['mail', 'call', 'fax'].map((kind) => ajv.validate(schema, { kind }))).toEqual([true, true, false]);
});

test.each([
  ['nothing', {}],
  ['a text', { type: 'string' }],
  ['draft 4', { properties: { a: { type: 'number', required: true, minimum: 0, exclusiveMinimum: true } } }],
  ['an old tuple', { properties: { a: { type: 'array', items: [{ type: 'string' }] } } }],
  ['an unknown type', { properties: { a: { type: 'float' }, b: { $ref: 'other.json' }, c: { enum: [] }, d: null } }],
  ['a loop', { properties: { a: { $ref: '#/properties/a' }, b: { anyOf: [{ $ref: '#/properties/b' }] } } }],
])("a server's schema that is %s is taken", (_, schema) => {
  expect(allRefusals(portableSchema(schema))).toEqual([]);
});

test('references that double at each level are not all written out', () => {
  const level = (n: number) => ({ properties: { a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } } });
  const $defs = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [n, level(n)]));
  expect(JSON.stringify(portableSchema({ $defs, $ref: '#/$defs/0' })).length).toBeLessThan(1_000_000);
});
