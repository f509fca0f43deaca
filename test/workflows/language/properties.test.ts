import fc from 'fast-check';
import { stringify } from 'yaml';
import { parseDotenv } from '../../../project/settings/dotenv.js';
import { renderCall, TemplateError } from '../../../workflows/language/expressions/template.js';
import { jsonBytes, parseJson } from '../../../core/json.js';
import { readLabel, readNote, readTimerSummary, stepSummary, timerSummary, writeNote } from '../../../core/label.js';
import { evaluate, fill, read } from './support.js';

fc.configureGlobal({ seed: 20_260_131, numRuns: 200 });

const viaJson = (value: unknown) => JSON.parse(JSON.stringify(value));
const awkward = fc.constantFrom(
  '${{',
  '}}',
  '${{ secrets.A }}',
  '"',
  "'",
  '\\',
  ': ',
  ' #',
  '\n',
  '- ',
  '*a',
  '&a',
  '{',
  '[',
  '!',
  '\t',
);
const text = fc
  .array(fc.oneof(awkward, fc.string({ unit: 'grapheme', maxLength: 4 })), { maxLength: 6 })
  .map((parts) => parts.join(''));
const plainText = text.filter((value) => !value.includes('${{'));
const { value: plainValue } = fc.letrec((again) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    plainText,
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.array(again('value'), { maxLength: 3 }),
    fc.dictionary(
      fc.oneof(fc.constantFrom('__proto__', 'constructor', '1', 'null'), fc.stringMatching(/^[a-z :#]{1,5}$/)),
      again('value'),
      { maxKeys: 3 },
    ),
  ),
}));

describe('the definition parser', () => {
  test('reads the same definition from YAML, from JSON and with CRLF', () => {
    fc.assert(
      fc.property(plainValue, (value) => {
        const definition = viaJson({ name: 'a', steps: [{ id: 'a', set: value }] });
        const yaml = stringify(definition, { blockQuote: false });
        const results = [yaml, yaml.replaceAll('\n', '\r\n'), JSON.stringify(definition, null, '\t')].map(read);
        for (const result of results)
          expect(JSON.stringify(result.definition ?? result)).toBe(JSON.stringify(definition));
        expect(new Set(results.map(({ hash }) => hash)).size).toBe(1);
      }),
    );
  });

  test('gives a damaged file a definition, or problems that point into it', () => {
    const whole = stringify({
      name: 'a',
      inputs: { n: { type: 'integer', default: 1 } },
      steps: [
        { id: 'a', uses: 'http', with: { url: '${{ vars.SHOP_URL }}/x' }, verify: [{ that: 'has(output.body)' }] },
        { id: 'b', forEach: '${{ range(inputs.n) }}', steps: [{ id: 'c', sleep: '1s', undo: { set: '${{ item }}' } }] },
      ],
    });
    fc.assert(
      fc.property(fc.nat(whole.length), fc.nat(12), text, (at, cut, inserted) => {
        const damaged = whole.slice(0, at) + inserted + whole.slice(at + cut);
        const { definition, problems = [] } = read(damaged);
        expect(definition === undefined).toBe(problems.length > 0);
        for (const { line, column } of problems)
          expect(column).toBeLessThanOrEqual(damaged.split('\n')[line - 1].length + 1);
      }),
      { numRuns: 600 },
    );
  });
});

describe('templates', () => {
  test('leave a value without expressions as it is', () => {
    fc.assert(fc.property(plainValue, (value) => JSON.stringify(fill(value)) === JSON.stringify(value)));
  });

  test('never evaluate data, and mark exactly where it stands', () => {
    fc.assert(
      fc.property(plainText, text, (written, x) => {
        expect(renderCall(`${written}-\${{ x }}.`, () => x)).toEqual({
          value: `${written}-${x}.`,
          slots: [
            {
              at: [],
              spans: [
                { from: 'definition', length: written.length + 1, isLiteral: true },
                { from: 'data', length: x.length },
                { from: 'definition', length: 1, isLiteral: true },
              ],
            },
          ],
        });
      }),
    );
  });

  test('find the end of an expression whatever its strings hold', () => {
    fc.assert(fc.property(text, (value) => evaluate(JSON.stringify(value)) === value));
  });

  test('carry any JSON through toJSON and fromJSON', () => {
    fc.assert(
      fc.property(
        fc.json(),
        (json) => JSON.stringify(evaluate('fromJSON(toJSON(x))', { x: JSON.parse(json) })) === json,
      ),
    );
    fc.assert(
      fc.property(
        fc.json(),
        (json) => JSON.stringify(parseJson(`[${json},1234567890123456]`)) === `[${json},1234567890123456]`,
      ),
    );
  });

  test('encode base64 as Node does', () => {
    fc.assert(fc.property(text, (x) => evaluate('base64(x)', { x }) === Buffer.from(x).toString('base64')));
  });

  test('fail only with an error that names the expression', () => {
    const token = fc.constantFrom(...'x 1 null [ ] ( ) . ? : + - ! && in size map , "a" [1]'.split(' '));
    fc.assert(
      fc.property(fc.array(token, { maxLength: 7 }), (tokens) => {
        try {
          expect(evaluate(tokens.join(' '), { x: [1] })).not.toBeUndefined();
        } catch (error: any) {
          expect(error).toBeInstanceOf(TemplateError);
          expect(error.message).not.toMatch(/undefined|is not a function|is not iterable/);
        }
      }),
      { numRuns: 1500 },
    );
  });
});

describe('labels', () => {
  const count = fc.integer({ min: 1, max: 1e6 });
  const name = fc.oneof(
    text,
    fc.string({ unit: 'grapheme', minLength: 100, maxLength: 200 }),
    fc.constant('a [steptrail 9.9]'),
  );
  const step = fc.record({ n: count, attempt: count, id: text, path: text, name, type: text });
  const label = fc.record({
    steptrail: fc.constant(1 as const),
    step,
    n: count,
    name,
    kind: fc.constantFrom('tool', 'verification', 'write', 'recovery'),
  });

  test('are read back as written, alone and in a note', () => {
    fc.assert(
      fc.property(label, (written) => {
        const note = { note: 'substep', label: written, outcome: { status: 'COMPLETED' } } as const;
        expect(readLabel(viaJson(written))).toEqual(written);
        expect(readNote(viaJson(writeNote(note)))).toMatchObject(viaJson(note));
      }),
    );
  });

  test("are not seen in other people's values", () => {
    fc.assert(
      fc.property(
        fc.dictionary(fc.constantFrom('step', 'n', 'kind', 'name', 'note', 'label'), fc.jsonValue()),
        (value) => {
          const stamped = { ...value, steptrail: 1 };
          return readLabel(stamped) === undefined && readNote(stamped) === undefined;
        },
      ),
    );
  });

  test("give a timer a summary that fits Temporal's 400 bytes and leads back to its substep", () => {
    fc.assert(
      fc.property(label, (written) => {
        const summary = timerSummary(stepSummary(written.step, written.name), written);
        expect(jsonBytes(summary)).toBeLessThan(250);
        expect(readTimerSummary(summary)).toEqual({ step: written.step.n, substep: written.n });
      }),
    );
  });
});

test('.env gives back any value in double quotes', () => {
  fc.assert(
    fc.property(text, (value) => {
      expect(parseDotenv('.env', `A="${value.replace(/["\\]/g, '\\$&')}"\nB=1`)).toEqual({ A: value, B: '1' });
    }),
  );
});
