/** CEL's own conformance cases. Each passes, or falls under a departure that the docs list. */
import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import { checkField } from '../../../workflows/language/definition/check-expression.js';
import { Budget } from '../../../workflows/language/expressions/budget.js';
import { evaluate } from '../../../workflows/language/expressions/evaluate.js';
import { parseExpression } from '../../../workflows/language/expressions/parse.js';
import { ROOT } from '../../support/processes.js';

const cases = tests
  .suites!.flatMap((file) =>
    (file.suites ?? []).flatMap((section) =>
      (section.tests ?? []).map(({ original }) => ({
        ...original,
        id: `${file.name}/${section.name}/${original.name}`,
      })),
    ),
  )
  // The others ask only for the type that a checker deduces.
  .filter((each: any) => !each.checkOnly) as any[];

function valueOf(value: object): unknown {
  const [[kind, content]] = Object.entries(value);
  // JSON has no negative zero.
  if (/^(u?int64|double)Value$/.test(kind)) return Number(content) + 0;
  if (kind === 'bytesValue') return new Uint8Array(Buffer.from(content, 'base64'));
  if (kind === 'listValue') return (content.values ?? []).map(valueOf);
  if (kind === 'objectValue') throw new Error('A flow cannot hold a protobuf message.');
  if (kind !== 'mapValue') return content;
  return Object.fromEntries((content.entries ?? []).map((entry) => [valueOf(entry.key), valueOf(entry.value)]));
}

const REFUSED = 'an error';
const shown = (value: unknown) => inspect(value, { sorted: true, depth: null, maxArrayLength: null });

/** What a flow would get: the checker sees an expression before a run does. */
function resultOf({ expr, bindings = {}, disableCheck, evalError }): string {
  const visible = { inputs: [], vars: [], locals: Object.keys(bindings), steps: new Set([]), whyHidden: () => '' };
  const isChecked = evalError || !disableCheck;
  if (isChecked && checkField({ at: [], text: expr, isCondition: true }, visible).length > 0) return REFUSED;
  try {
    return shown(
      evaluate(parseExpression(expr), (name) => bindings[name] && valueOf(bindings[name].value), new Budget()),
    );
  } catch {
    return REFUSED;
  }
}

function expectedOf({ evalError, value, typedResult }): string {
  if (evalError) return REFUSED;
  const wanted = value ?? typedResult?.result ?? { boolValue: true };
  return JSON.stringify(wanted).includes('objectValue') ? 'a protobuf message' : shown(valueOf(wanted));
}

/** By the words that begin each in the docs. Those under `refuses` may fail, and may not give another value. */
const DEPARTURES: Record<string, { refuses?: RegExp; differs?: RegExp }> = {
  'There is one kind of number': {
    refuses: /\d{16}|0x[\dA-F]{14}|e\+?(1[89]|99)|0\.0 ?\/ ?0\.0|\/ 0\.0|e\+307|\buint$|double\("(NaN|-?Infinity)"\)/i,
    differs: /type\((64u|7\)|0\.0)|47\.5 %|-\(\d+u\)|5000000000u?\)? \*|0u - 1u/,
  },
  'Map keys are text': { refuses: /^macros\/exists_one\/map_one /, differs: /\{3\.3:/ },
  'A type is its name': { refuses: /\btype\)?$|optional_type/, differs: /type\((int|timestamp|duration)\b/ },
  'There are no protobuf messages': {
    refuses:
      /^(proto[23]|proto2_ext|enums|wrappers|dynamic|namespace|type_deductions)\/|TestAllTypes|google\.protobuf|qualified_identifier_resolution/,
    differs: /^namespace\/namespace\//,
  },
  'Only the functions above exist': {
    refuses: /^(block_ext|math_ext|encoders_ext|macros2)\/|\.(optMap|optFlatMap|ofNonZeroValue)\(|strings\.quote/,
  },
  'Some syntax is missing': { refuses: /[[{]\?|(^| )\.99|\.`|\bb[rR]['"]/ },
  'Time is kept to the millisecond': {
    refuses: /\dns'|'02:00'|duration_converters\/get_milliseconds/,
    differs: /\.999999999Z|'9999-12-31T23:59:59Z'/,
  },
  'Three things are more lenient': { differs: /bool\('(TrUe|FaLsE)|\.trim\(\)|\.(invalid|absent)\.hasValue/ },
};

const failures = cases.flatMap((each) => {
  const [result, expected] = [resultOf(each), expectedOf(each)];
  if (result === expected) return [];
  const text = `${each.id} ${each.expr}`;
  const departure = Object.keys(DEPARTURES).find((name) =>
    DEPARTURES[name][result === REFUSED ? 'refuses' : 'differs']?.test(text),
  );
  return [{ departure, description: `${text} gives ${result}, not ${expected}` }];
});

const page = readFileSync(`${ROOT}docs/reference/expressions.md`, 'utf8');

test('each case that fails falls under a departure', () => {
  expect(failures.filter(({ departure }) => !departure).map(({ description }) => description)).toEqual([]);
});

test('a departure hides no case that used to pass', () => {
  expect({ cases: cases.length, passed: cases.length - failures.length }).toEqual({ cases: 2319, passed: 1268 });
});

test('the docs say how many cases pass', () => {
  const [passed, all] = [cases.length - failures.length, cases.length].map((count) => count.toLocaleString('en-US'));
  expect(page).toContain(`${passed} of CEL's ${all} conformance cases pass`);
});

test.each(Object.keys(DEPARTURES))('"%s" is needed, and the docs list it', (name) => {
  expect(failures.some(({ departure }) => departure === name)).toBe(true);
  expect(page).toContain(`- ${name}`);
});
