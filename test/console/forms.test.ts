/** What a form makes of what is typed, and how it words the server's refusals. */
import { z } from 'zod';
import { fieldOf, formOf, membersOf, textOf } from '../../console/forms/fields.js';
import { numberText, readNumber } from '../../console/forms/numbers.js';
import { readControl, readForm } from '../../console/forms/read-form.js';
import { problemsInRefusal } from '../../console/forms/refusals.js';
import { inputSchemaOf } from '../../dist/workflows/language/definition/walk.js';
import { schemaMismatch } from '../../dist/workflows/language/json-schema.js';

describe('a number', () => {
  test.each([
    ['de', '12.500,00', 12500],
    ['de', '12,5', 12.5],
    ['de', '1.500.000', 1500000],
    ['de', '-,5', -0.5],
    ['de', '0,125', 0.125],
    ['de', '1 500', 1500],
    ['en', '12,500.00', 12500],
    ['en', ' +1250.750 ', 1250.75],
    ['en', '1.1250', 1.125],
    ['en', '9007199254740991', 9007199254740991],
    ['fr', '12 500,5', 12500.5],
    ['es', '1.500,25', 1500.25],
    ['sv', '-3,5', -3.5],
    ['de-CH', "12'500.50", 12500.5],
    ['en-IN', '12,50,000', 1250000],
    ['ar-EG', '١٢٫٥', 12.5],
    ['ar-EG', '125', 125],
  ])('in %s, %s is %d', (locale, text, value) => {
    expect(readNumber(text, false, locale)).toMatchObject({ value });
  });

  test.each([
    ['de', '1.500', 'could mean 1500 or 1,5.'],
    ['de', '1,500', 'could mean 1500 or 1,5.'],
    ['en', '1.125', 'could mean 1125 or 1.1250.'],
    ['de', '12.5', 'such as 1250,75'],
    ['de', '12,500.00', 'cannot be read safely'],
    ['en', '12,50', 'such as 1250.75'],
    ['en', '12 50', 'cannot be read safely'],
    ['en', '0,500', 'cannot be read safely'],
    ['en', '1e3', 'cannot be read safely'],
    ['en', '0x10', 'cannot be read safely'],
    ['en', 'Infinity', 'cannot be read safely'],
    ['en', '12 EUR', 'cannot be read safely'],
    ['en', '0532013000', 'leading zero'],
    ['en', '9007199254740993', 'more digits'],
    ['en', '0.12345678901234567891', 'more digits'],
  ])('in %s, %s gets an objection', (locale, text, problem) => {
    expect(readNumber(text, false, locale)).toEqual({ problem: expect.stringContaining(problem) });
  });

  test('that must be whole can only mean thousands, and is shown back with no separator to misread', () => {
    expect(readNumber('1.500', true, 'de')).toEqual({ value: 1500, shown: '1\u202f500' });
    for (const text of ['1.000', '2.5']) expect(readNumber(text, true, 'en')).toHaveProperty('problem');
  });

  test.each(['en', 'de', 'fr', 'sv', 'de-CH', 'hi', 'ar-EG'])('as it is shown in %s reads as itself', (locale) => {
    for (const value of [0, -7, 1.125, -999.999, 0.1 + 0.2, 1e-7, 1234567.891])
      expect(readNumber(numberText(value, locale), false, locale)).toMatchObject({ value });
  });
});

describe('a field', () => {
  const read = (schema, text?: string, isRequired = true) => readControl(fieldOf('a', schema, isRequired), text);

  test.each([
    [{ type: 'string' }, ' ', 'only white space'],
    [{ type: 'string' }, 'ACME\n', 'line break'],
    [{ type: 'number', default: 5 }, '', 'Fill this in'],
    [{ type: 'array' }, '[12,50, 7,25]', 'JSON reads 12,50 as two numbers'],
    [{}, '[0.12345678901234567891]', 'more digits'],
    [{ default: 100 }, '1.500', 'could mean 1500 or 1.5000.'],
    [{ type: 'object' }, '{"amount": -12.500}', 'could mean 12500 or 12.5000.'],
    [{}, 'plain', 'not JSON'],
    [{ type: 'string', format: 'date' }, '2030-02-30', 'no such date'],
  ])('of %j objects to %j', (schema, text, problem) => {
    expect(read(schema, text)).toEqual({ problem: expect.stringContaining(problem) });
  });

  test('keeps what may be meant, and says what cannot be seen', () => {
    expect(read({ type: 'string' }, 'a\nb ')).toEqual({
      json: '"a\\nb "',
      note: 'It has 2 lines. It ends with a space.',
    });
    expect(read({}, '[1,2,3]')).toEqual({ json: '[1,2,3]', note: 'Read as a list of 3 items.' });
    expect(read({}, '["1,5", 2.50, 3]').problem).toBeUndefined();
    expect(read({ default: [1.125] }, '[1.125, 1.5000, 0.125, "1.500"]').problem).toBeUndefined();
  });

  test.each([
    { type: ['string', 'null'] },
    { anyOf: [{ type: 'string' }, { type: 'null' }] },
    { type: 'string', default: null },
  ])('of %j is a text box, and null when it is empty', (schema) => {
    expect([fieldOf('a', schema, true).kind, read(schema, '').json]).toEqual(['text', 'null']);
  });

  test.each([
    [{ type: 'integer', default: '[hidden]' }],
    [{ enum: ['a'], default: 'b' }],
    [{ type: 'object', properties: { to: { type: 'string' } }, default: { to: 'a', bcc: 'b' } }],
  ])('of %j shows as JSON the default that its control could not', (schema) => {
    expect(JSON.parse(textOf(fieldOf('a', schema, true), undefined))).toEqual(schema.default);
  });
});

describe('a form', () => {
  const line = {
    type: 'object',
    properties: { sku: { type: 'string' }, cents: { type: 'integer' } },
    required: ['sku'],
  };
  const order = {
    type: 'object',
    properties: {
      note: { type: 'string' },
      rush: { type: 'boolean', default: true },
      lines: { type: 'array', items: line },
    },
    default: { note: '', lines: [{ sku: 'a\n', cents: 1 }] },
  };

  test('changes only what was edited in a proposed value', () => {
    const form = formOf({ order });
    expect(JSON.parse(readForm(form, undefined).json!)).toEqual({ order: order.default });
    const lines = [{ key: 0, proposed: order.default.lines[0], draft: { cents: '2' } }];
    expect(JSON.parse(readForm(form, { order: { lines } }).json!)).toEqual({
      order: { note: '', lines: [{ sku: 'a\n', cents: 2 }] },
    });
  });

  test.each([{}, { default: null }])('shows no value in an optional group of %j that it does not send', (more) => {
    const form = formOf({ tip: { type: 'object', properties: { percent: { default: 10 } }, ...more } }, []);
    expect(membersOf(membersOf(form)[0]).map((member) => textOf(member, undefined))).toEqual(['']);
    expect(JSON.parse(readForm(form, undefined).json!).tip ?? null).toBeNull();
    expect(readForm(form, { tip: { percent: '10' } }).json).toBe('{"tip":{"percent":10}}');
  });

  test('names the place of each problem, and leaves out an optional part that is not used', () => {
    const form = formOf({ lines: { type: 'array', items: line }, gift: line }, ['lines']);
    expect(readForm(form, { gift: { sku: '' } })).toEqual({ json: '{"lines":[]}', problems: new Map() });
    const { problems } = readForm(form, { lines: [{ key: 1, draft: { cents: 'x' } }] });
    expect([...problems.keys()]).toEqual(['lines.0.sku', 'lines.0.cents']);
  });

  test("puts a YAML flow's refusal at its fields, in plain words", () => {
    const schema = inputSchemaOf({
      amount: { type: 'number', exclusiveMinimum: 0, title: 'Amount' },
      mail: { type: 'string', format: 'email', default: null },
      tags: { type: 'array', items: { type: 'string', minLength: 2 } },
    });
    const form = formOf(schema.properties, schema.required);
    const refusal = schemaMismatch(schema, { amount: 0, mail: 'x', tags: ['a'] }, 'input');
    const found = problemsInRefusal(`${refusal}. No run was started. More.`, form, { tags: [{ key: 0 }] });
    expect(membersOf(form)[0].label).toBe('Amount');
    expect(Object.fromEntries(found)).toEqual({
      amount: 'This must be more than 0.',
      mail: 'Write an email address, such as name@example.com.',
      'tags.0': 'This needs at least 2 characters.',
    });
    expect(problemsInRefusal('input has the unknown key "b". No run was started.', form, undefined).size).toBe(0);
  });

  test("does the same for a TypeScript flow's", () => {
    const schema = z.object({ count: z.int().min(3), code: z.string().min(2) });
    const { properties, required } = z.toJSONSchema(schema);
    const said = schema
      .safeParse({ count: 1, code: '' })
      .error!.issues.map((each) => `input.${each.path}: ${each.message}`);
    const found = problemsInRefusal(
      `${said.join('; ')}. No run was started.`,
      formOf(properties!, required),
      undefined,
    );
    expect([...found.values()]).toEqual(['This must be at least 3.', 'This needs at least 2 characters.']);
  });
});
