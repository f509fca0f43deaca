import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { nearest, suggest } from '../../../dist/core/suggest.js';
import { assertSchema, schemaMismatch } from '../../../dist/workflows/language/json-schema.js';

const check = (schema, value, isPatched?) => schemaMismatch(schema, value, 'it', isPatched);
const range = (length: number) => Array.from({ length }, (_, index) => index);

describe('multipleOf', () => {
  test('takes every price in cents, and none between', () => {
    const schema = { multipleOf: 0.01 };
    expect(range(5000).filter((cents) => check(schema, cents / 100))).toEqual([]);
    expect(range(5000).filter((cents) => !check(schema, (cents * 10 + 1) / 1000))).toEqual([]);
  });

  test.each([
    [-19.99, 0.01, true],
    [1e21, 1, true],
    [3e-7, 1e-7, true],
    [1e308, 0.123456789, false],
    [0.1 + 0.2, 0.1, false],
    [1e-12, 0.01, false],
  ])('%d by %d is %s', (value, multipleOf, fits) => {
    expect(check({ multipleOf }, value) === undefined).toBe(fits);
  });

  test('a run from before the patch gets its old answer, and the patch is taken only where the answers differ', () => {
    expect(check({ multipleOf: 0.01 }, 19.99, () => false)).toBe('it must be multiple of 0.01');
    const asked: number[] = [];
    for (const value of [20, 19.99, 19.999]) check({ multipleOf: 0.01 }, value, () => asked.push(value) > 0);
    expect(asked).toEqual([19.99]);
  });
});

test("enum, const and uniqueItems give Ajv's own verdicts", () => {
  const value = fc.constantFrom<unknown>(0, 1, '1', null, true, [], [1], {}, { a: 1, b: [2] }, { b: [2], a: 1 });
  const list = fc.array(value, { minLength: 1, maxLength: 4 });
  const ajv = new Ajv2020({ strict: false });
  const agrees = (schema, data) => (check(schema, data) === undefined) === ajv.validate(schema, data);
  const property = fc.property(list, value, (items, item) =>
    [agrees({ enum: items }, item), agrees({ const: items[0] }, item), agrees({ uniqueItems: true }, items)].every(
      Boolean,
    ),
  );
  fc.assert(property, { seed: 1 });
});

test('a map with the key toString or valueOf is compared like any other', () => {
  expect(check({ uniqueItems: true }, [{ valueOf: 1 }, 0, { valueOf: 1 }])).toMatch(/items ## 0 and 2 are identical/);
  expect(check({ enum: [{ a: 1 }] }, { toString: 1 })).toBe('it must be one of [{"a":1}]');
});

describe('work', () => {
  test('uniqueItems reads each item a few times', () => {
    let reads = 0;
    const items = range(2000).map((id) =>
      Object.defineProperty({}, 'id', { enumerable: true, get: () => (reads++, id) }),
    );
    expect(check({ uniqueItems: true }, items)).toBeUndefined();
    expect(reads).toBeLessThan(10 * items.length);
  });

  test('a deep tree of alternatives, and a long list of faults, get a verdict', () => {
    const node = (op: string) => ({ properties: { op: { const: op }, of: { $ref: '#' } } });
    const schema = { oneOf: [node('and'), node('or')] };
    const tree = (leaf: object) => range(60).reduce<object>((of) => ({ op: 'or', of }), leaf);
    expect(check(schema, tree({ op: 'and' }))).toBeUndefined();
    expect(check(schema, tree({ op: 'xor' }))).toMatch(/^it.op must be equal to constant/);
    const names = { items: { $ref: '#/$defs/name' }, $defs: { name: { type: 'string' } } };
    expect(check(names, range(300_000))).toBe('it.0 must be string');
  });

  test('a check that doubles at each level is refused', () => {
    const twice = (level: number) => ({ allOf: range(2).map(() => ({ $ref: `#/$defs/${level + 1}` })) });
    const schema = { $ref: '#/$defs/0', $defs: { ...range(50).map(twice), 50: { minimum: 0 } } };
    expect(check(schema, 1)).toMatch(/cannot be checked against its schema: that takes too much work/);
  });

  test('the format url reads a long text', () => {
    const schema = { format: 'url' };
    expect(check(schema, 'https://me:word@example.com:8080/a?b')).toBeUndefined();
    expect(check(schema, `http://${':'.repeat(1_000_000)}`)).toBe('it must match format "url"');
  });

  test('a long name is neither compared nor listed whole', () => {
    const [name, wrong] = ['a', 'b'].map((end) => 'n'.repeat(2000) + end);
    expect(nearest(wrong, [name])).toBeUndefined();
    expect(suggest(wrong, [name])).toMatch(/^Valid here: n{197}…\.$/);
  });
});

describe('a $ref to itself', () => {
  test.each([
    { $ref: '#' },
    { anyOf: [{ type: 'string' }, { not: { $ref: '#' } }] },
    { properties: { a: { $ref: '#/properties/a' } } },
    { items: { $ref: '#/$defs/a' }, $defs: { a: { allOf: [{ $ref: '#/$defs/b' }] }, b: { $ref: '#/$defs/a' } } },
  ])('is refused in %j', (schema) => {
    expect(() => assertSchema(schema)).toThrow('leads back to itself');
  });

  test('is allowed for a part of the value', () => {
    const schema = { type: 'object', properties: { next: { $ref: '#' } }, default: { $ref: '#/default' } };
    assertSchema(schema);
    expect(check(schema, { next: { next: 1 } })).toBe('it.next.next must be object');
  });

  test('is a mismatch where a stored definition has one', () => {
    expect(check({ $ref: '#' }, 1)).toMatch(/cannot be checked against its schema: a \$ref leads back to itself/);
  });
});

test('$async is refused, and in a stored definition checks as any schema does', () => {
  const schema = { $async: true, type: 'string' };
  expect(() => assertSchema(schema)).toThrow('$async is not part of JSON Schema');
  expect(check(schema, 1)).toBe('it must be string');
});

test.each([
  [{ format: 'emial' }, 'Write "email"'],
  [{ items: { format: 'datetime' } }, 'Write "date-time"'],
  [{ format: 'UUID' }, 'Write "uuid"'],
  [{ $schema: 'http://json-schema.org/draft-04/schema#' }, '$schema must be'],
])('%j is refused with its fix', (schema, fix) => {
  expect(() => assertSchema(schema)).toThrow(fix);
});

test.each(['markdown', 'text', 'iri', 'idn-email', 'cuid', 'date'])('the format %s is taken', (format) => {
  expect(() => assertSchema({ $schema: 'http://json-schema.org/draft-07/schema#', format })).not.toThrow();
});
