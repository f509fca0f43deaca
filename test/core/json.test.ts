import fc from 'fast-check';
import { jsonBytes, stringifyJson } from '../../core/json.js';
import { truncateValue } from '../../core/truncate-value.js';

fc.configureGlobal({ seed: 20_260_131, numRuns: 300 });

test('a shortened value fits, keeps its type, and is not shortened again', () => {
  const text = fc.string({ unit: 'binary', maxLength: 300, size: 'max' });
  const value = fc.oneof(fc.jsonValue({ maxDepth: 5 }), fc.dictionary(fc.string(), fc.oneof(text, fc.array(text))));
  fc.assert(
    fc.property(value, fc.integer({ min: 32, max: 600 }), (whole, bytes) => {
      const short = truncateValue(whole, bytes);
      expect(jsonBytes(short)).toBeLessThanOrEqual(bytes);
      expect([typeof short, Array.isArray(short)]).toEqual([typeof whole, Array.isArray(whole)]);
      expect(truncateValue(short, bytes)).toBe(short);
    }),
  );
});

test('small fields stay whole, while text and lists keep their ends', () => {
  const rows = Array.from({ length: 1000 }, (_, id) => ({ id }));
  const short = truncateValue({ log: `${'😀'.repeat(999)}end`, nested: { rows }, code: 1, hint: 'short' }, 400) as any;
  expect(short).toMatchObject({ log: expect.stringMatching(/^…(😀){30,}end$/), code: 1, hint: 'short' });
  expect(short.nested.rows.length).toBeGreaterThan(10);
  expect(short.nested.rows).toEqual(rows.slice(-short.nested.rows.length));
});

test('JSON with a bigint is laid out as any other', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom('', '  '), (other, indent) => {
      const around = (id: unknown) => ({ a: [other, { id }], b: other });
      expect(stringifyJson(around(7n), indent)).toBe(JSON.stringify(around(7), null, indent));
    }),
  );
});
