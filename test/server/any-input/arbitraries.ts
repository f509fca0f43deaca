/** Generators of awkward input. Nothing that they give may be used as a URL, a host, a path or a command. */
import fc from 'fast-check';
import { toToken } from '../../../dist/mcp-adapter/operations/health/token.js';

const PIECES = [
  ...['\ud83d', '\ude00', '😀', '\0', '\n', '\u2028', '\ufeff', 'é', 'a', '0', '-1', ' '],
  ...['"', "'", '`', '\\', '%', '%ff', '/', '~', '.', '[', '{', '${{', '}}', '*', ' OR '],
];
const INHERITED = ['toString', 'valueOf', 'constructor', '__proto__', 'toJSON', 'then', 'length', 'hasOwnProperty'];

export const text = fc.oneof(
  { weight: 4, arbitrary: fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 6 }) },
  fc.constantFrom(...INHERITED),
  fc.string({ unit: 'binary' }),
  fc.tuple(fc.constantFrom(...PIECES), fc.constantFrom(39, 200, 999, 5000)).map(([piece, n]) => piece.repeat(n)),
);

/** Whole numbers past 2^53 are left to `extreme`, since a value that holds one is refused. */
const number = fc.oneof(fc.integer({ min: -2, max: 5 }), fc.constantFrom(0.5, 1e-320, 2 ** 31, 2 ** 53 - 1));
const extreme = fc.constantFrom(-1e308, 1e21, 2 ** 53, 1e308);

export const json = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, text, number, fc.constantFrom(null, true, false)),
    fc.array(tie('value'), { maxLength: 3 }),
    fc
      .array(fc.tuple(fc.oneof(text, fc.constantFrom(...INHERITED)), tie('value')), { maxLength: 3 })
      .map(Object.fromEntries),
  ),
})).value;

const DURATIONS = ['1h', '0s', '999999999999d', '99999999999999999999h'];
const TIMES = ['2026-01-31', '0000-01-01', '9999-12-31T23:59:59Z', '2026-01-31T09:00:00+23:59'];
const formatted = fc.oneof(
  fc.constantFrom(...DURATIONS, ...TIMES),
  json.map((value) => JSON.stringify(value)),
  json.map(toToken),
  text.map((key) => `/${key}`),
);

/** Values that mostly fit a JSON Schema of the catalog. */
function fitting(schema): fc.Arbitrary<unknown> {
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.anyOf) return fc.oneof(...schema.anyOf.map(fitting));
  if (schema.format === 'uuid') return fc.uuid();
  if (schema.type === 'string') return fc.oneof(text, formatted);
  if (schema.type === 'boolean') return fc.boolean();
  if (schema.type === 'array') return fc.array(fitting(schema.items ?? {}), { minLength: 1, maxLength: 3 });
  if (schema.type === 'object') return fc.dictionary(text, json, { maxKeys: 2 });
  return schema.type ? fc.oneof({ weight: 6, arbitrary: number }, extreme) : json;
}

/**
 * The arguments of a tool, from its listed schema: some are nearly valid, and some are any JSON.
 *
 * @param known Values that name something real, by argument, so that a call gets past its first look-up.
 */
export function argumentsOf({ properties = {}, required = [] }: any, known: Record<string, unknown[]>) {
  const names = Object.keys(properties);
  const likely = (name: string) =>
    known[name]
      ? fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...known[name]) }, fitting(properties[name]))
      : fitting(properties[name]);
  const recordOf = (some: string[], valueOf) =>
    fc.record(Object.fromEntries(some.map((name) => [name, valueOf(name)])));
  const nearlyValid = fc
    .subarray(names, { maxLength: Math.min(3, names.length) })
    .chain((more) => recordOf([...required, ...more], likely));
  const anyValues = fc.subarray(names).chain((some) => recordOf(some, () => json));
  return fc.oneof({ weight: 6, arbitrary: nearlyValid }, anyValues, json);
}

/** The same cases in every run, unless PROPERTY_SEED and PROPERTY_SCALE ask for others and for more. */
export function casesOf<T>(arbitrary: fc.Arbitrary<T>, count: number): T[] {
  const { PROPERTY_SEED = '1', PROPERTY_SCALE = '1' } = process.env;
  const cases = fc.sample(arbitrary, { seed: Number(PROPERTY_SEED), numRuns: count * Number(PROPERTY_SCALE) });
  return JSON.parse(JSON.stringify(cases));
}
