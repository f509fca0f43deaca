import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { parseSettings } from '../../../dist/project/settings/index.js';
import { FUNCTIONS } from '../../../workflows/language/expressions/functions.js';
import { blocksOf } from '../../support/flows.js';
import { problemsIn, read } from './support.js';

/** A definition whose first step begins on line 3. */
const flow = (...lines: string[]) => ['name: a', 'steps:', ...lines].join('\n');
const step = (...keys: string[]) => flow('  - id: a', ...keys.map((key) => `    ${key}`));
const times = (count: number, line: (index: number) => string) => Array.from({ length: count }, (_, i) => line(i));

function expectProblem(_: string, text: string, place: string, fix: string) {
  const problems = problemsIn(text);
  expect(problems).toEqual([expect.stringContaining(fix)]);
  expect(problems[0].split(': ')[0]).toBe(place);
}

test.each([
  ['an unknown key', step('set: 1', 'retyr: {}'), '5:5', 'Unknown key "retyr". Did you mean "retry"?'],
  ['an unknown key of an action', step('uses: http', 'with: { url: x, header: {} }'), '5:21', '"headers"?'],
  ['a missing key of an action', step('uses: file.write', 'with: { path: x }'), '5:11', '"content" is missing'],
  ['an unknown action', step('uses: htpp'), '4:11', 'Did you mean "http"?'],
  ['an unknown child', step('workflow: chlid'), '4:15', 'Did you mean "child"?'],
  ['a duplicate id', flow('  - { id: a, set: 1 }', '  - { id: a, set: 2 }'), '4:11', 'Duplicate id "a"'],
  ['a repeated key', step('set: 1', 'set: 2'), '5:5', 'appears twice'],
  ['a later step', flow('  - id: a', '    set: ${{ steps.b.output }}', '  - { id: b, set: 1 }'), '4:14', 'Move it'],
  ['a missing step', flow('  - { id: get, set: 1 }', '  - id: b', '    set: ${{ steps.gte }}'), '5:14', '"get"?'],
  [
    'a step inside a forEach',
    step('forEach: [1]', 'steps: [{ id: b, set: 1 }]') + '\noutput: ${{ steps.b }}',
    '6:13',
    'steps.a.output',
  ],
  ['a bad duration', step('sleep: 10 minutes'), '4:12', 'as in 30s'],
  ['a duration without a unit', step('sleep: 30'), '4:12', '30 is not a duration'],
  ['a timeout of zero', step('set: 1', 'timeout: 0s'), '5:14', 'longer than zero'],
  ['a bad expression', step('set: ${{ 1 + }}'), '4:14', 'Bad expression `1 +`'],
  ['a bad expression in a block', step('set: |', '  one', '  two ${{ nope }}'), '6:15', '"nope" is not in scope'],
  ['unclosed braces', step('set: ${{ 1 }'), '4:10', 'never closed'],
  ['an unknown function', step("set: ${{ 'a'.startswith('a') }}"), '4:14', '"startsWith"?'],
  ['a macro without its variable', step('set: ${{ [1].map(true) }}'), '4:14', 'list.map(x, x * 2)'],
  ['a macro with too much', step('set: ${{ [1].all(x, true, false) }}'), '4:14', 'list.all(x, x > 0)'],
  ['has() of no field', step('if: has(inputs)', 'set: 1'), '4:9', 'has(a.b)'],
  ['an unknown var', step('set: ${{ vars.SHOP_UR }}'), '4:14', '"SHOP_URL"?'],
  ['a secret outside an action', step('set: ${{ secrets.A }}'), '4:14', "action's `with`"],
  [
    'a secret in a larger expression',
    step('uses: http', 'with:', "  url: ${{ 'a' + secrets.A }}"),
    '6:16',
    'stands alone',
  ],
  ['two forms', step('set: 1', 'sleep: 1s'), '5:5', 'Make two steps'],
  ['no form', step('name: A'), '3:5', 'does nothing'],
  ['a bad schema', step('set: 1', 'verify: [{ schema: { type: text } }]'), '5:24', 'not a valid JSON Schema'],
  [
    'a default that misses its schema',
    step('set: 1') + '\ninputs: { n: { type: integer, default: x } }',
    '5:40',
    'must be integer',
  ],
  [
    'too much concurrency',
    step('forEach: [1]', 'concurrency: 501', 'steps: [{ id: b, set: 1 }]'),
    '5:18',
    'limit of 500',
  ],
  ['a tab', flow('  - id: a', '\tset: ${{ 1 }}'), '4:1', 'not tabs'],
  ['a colon in an expression', step('set: ${{ true ? 1 : 2 }}'), '4:10', 'whole value in quotes'],
  ['a negation', step('if: !true', 'set: 1'), '4:9', 'leading !'],
  ['a # before an expression', step('set: Order #${{ 1 }}'), '4:10', 'start of a comment'],
  ['a leading zero', step('set: 0755'), '4:10', 'Put it in quotes'],
  ['a long number', step('set: 12345678901234567891'), '4:10', 'cannot be held exactly'],
  ['a glob', step('set: *.txt'), '4:10', 'put it in quotes'],
  ['two documents', step('set: 1') + '\n---\nname: b', '5:1', 'one document'],
  ['a misspelled keyword', step('set: 1', 'verify: [{ schema: { items: { requried: [a] } } }]'), '5:24', '"required"?'],
  [
    'a pattern that is not RE2',
    step('set: 1', "verify: [{ schema: { pattern: '(?=a)' } }]"),
    '5:24',
    'not a valid JSON',
  ],
  ['a code fence', '```yaml\n' + step('set: 1') + '\n```', '1:1', 'code fence'],
  ['a no-break space after a key', step('set:', '  a:\u00a01'), '5:7', 'no-break space'],
  ['no-break spaces as indentation', flow('\u00a0\u00a0- id: a'), '3:1', 'no-break space'],
  ['an empty file', '# nothing\n', '1:1', 'is empty'],
])('%s is reported with its place and its fix', expectProblem);

test.each([
  ['outputs', step('set: 1', 'outputs: {}'), '5:5', 'Write `output`'],
  ['steps.ID.outputs', step('set: 1') + '\noutput: ${{ steps.a.outputs.x }}', '5:13', 'Write steps.a.output.'],
  ['needs', step('set: 1', 'needs: [b]'), '5:5', 'order written'],
  ['run', step('run: ls'), '4:5', 'uses: command'],
  ['on', step('set: 1') + '\non: push', '5:5', 'such as { webhook: … }'],
  ['failure()', step('set: 1', 'if: failure()'), '5:9', '`onFailure`'],
  ["a || 'default'", step("set: ${{ vars.SHOP_URL || 'x' }}"), '4:14', "orValue('default')"],
  ['a hyphenated id', flow('  - { id: my-step, set: 1 }'), '3:11', 'Write my_step.'],
  ['a hyphenated input', step('set: ${{ inputs.dry-run }}') + '\ninputs: { dry-run: {} }', '4:14', "inputs['dry-run']"],
  ['required: true', step('set: 1') + '\ninputs: { n: { required: true } }', '5:16', 'unless it has a default'],
  [
    'an unquoted ${{ }} inside braces',
    step('uses: http', 'with: { url: ${{ vars.SHOP_URL }} }'),
    '5:19',
    'Inside { } or [ ]',
  ],
  ['an unquoted ${{ }} inside brackets', step('set: [${{ 1 }}]'), '4:12', 'Inside { } or [ ]'],
])("GitHub Actions' %s gets its own hint", expectProblem);

test('a slip of indentation beside an expression is not blamed on the expression', () => {
  expect(problemsIn(step('set: ${{ 1 }}', '  if: true'))).toEqual([expect.stringContaining('not valid YAML')]);
});

test('a schema may have notes, references, formats of its own and an older draft', () => {
  const inputs = {
    a: { type: 'string', format: 'iri', example: 'x', 'x-widget': 'url', title: 'A', deprecated: true },
    b: { $defs: { day: { format: 'date', formatMinimum: '2026-01-01' } }, items: { $ref: '#/$defs/day' } },
    c: { $defs: { size: { enum: ['s', 'm'] } }, $ref: '#/$defs/size' },
    d: { $schema: 'http://json-schema.org/draft-07/schema#', definitions: {}, items: [{ type: 'string' }] },
  };
  expect(problemsIn(`${step('set: 1')}\ninputs: ${JSON.stringify(inputs)}`)).toEqual([]);
});

test('anchors, aliases and merge keys are read, and do not change the version', () => {
  const merged = read(
    flow('  - &first { id: a, set: &value [1, 2] }', '  - { <<: *first, id: b }', '  - { id: c, set: *value }'),
  );
  const spelled = read(flow(...['a', 'b', 'c'].map((id) => `  - { id: ${id}, set: [1, 2] }`)));
  expect(merged.definition.steps[1]).toEqual({ id: 'b', set: [1, 2] });
  expect(merged.hash).toBe(spelled.hash);
});

describe('limits', () => {
  const bomb = (seed: string, level: (aliases: string) => string) =>
    [`a0: &a0 ${seed}`, ...times(30, (i) => `a${i + 1}: &a${i + 1} ${level(Array(9).fill(`*a${i}`).join())}`)].join(
      '\n',
    );
  const nested = (levels: number) =>
    times(levels - 1, (i) => `{ id: g${i}, steps: [`).join('') + '{ id: a, set: 1 }' + ']}'.repeat(levels - 1);
  const steps = (count: number) => flow(...times(count, (i) => `  - { id: s${i}, set: 1 }`));

  test.each([
    ['an alias bomb', bomb('[x]', (aliases) => `[${aliases}]`), 'aliases expand it over the limit of 512 KB'],
    ['a bomb of empty lists', bomb('[]', (aliases) => `[${aliases}]`), 'aliases expand it'],
    ['a bomb of merge keys', bomb('{}', (aliases) => `{ <<: [${aliases}] }`), 'aliases expand it'],
    ['an alias inside its anchor', 'a: &a { <<: *a }', 'inside its own anchor'],
    ['depth by aliases', ['- &a0 x', ...times(200, (i) => `- &a${i + 1} [*a${i}]`)].join('\n'), '100 levels'],
    ['deep brackets', '['.repeat(200_000), '100 levels'],
    ['deep dashes', '- '.repeat(100_000), '100 levels'],
    ['a deep expression', step(`set: \${{ ${'('.repeat(5000)}1${')'.repeat(5000)} }}`), 'maxDepth'],
    ['21 levels of steps', flow(`  - ${nested(21)}`), 'limit of 20 levels'],
    ['1,001 steps', steps(1001), 'limit of 1000'],
    ['a file over 512 KB', step(`set: ${'x'.repeat(512 * 1024)}`), 'limit of 512 KB'],
  ])('%s is refused by name', (_, text, message) => {
    expect(problemsIn(text)).toEqual([expect.stringContaining(message)]);
  });

  test('definitions at the limits are valid', () => {
    const full = step('set: x').padEnd(512 * 1024, 'x');
    expect([steps(1000), flow(`  - ${nested(20)}`), full].flatMap(problemsIn)).toEqual([]);
  });
});

describe('the reference and the editor schema', () => {
  const examples = ['language', 'actions', 'expressions'].flatMap((page) => blocksOf(`reference/${page}`, 'yaml'));
  const fits = new Ajv({ strict: false }).compile(JSON.parse(readFileSync('flow.schema.json', 'utf8')));

  test('each example in the language reference is valid', () => {
    expect(examples.length).toBeGreaterThan(5);
    expect(examples.flatMap(problemsIn)).toEqual([]);
    expect(parseSettings('steptrail.yaml', blocksOf('reference/settings', 'yaml')[0]).commands.allow).toEqual([
      'ffmpeg',
    ]);
  });

  test('docs/reference/expressions.md names every function', () => {
    const page = readFileSync('docs/reference/expressions.md', 'utf8');
    expect(Object.keys(FUNCTIONS).filter((name) => !new RegExp(`[\`.]${name}[\`(]`).test(page))).toEqual([]);
  });

  test('flow.schema.json accepts the starter, the examples and the reference', () => {
    const files = ['starter/flows', 'examples/flows'].flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (name.endsWith('.yaml') ? readFileSync(`${folder}/${name}`, 'utf8') : [])),
    );
    expect(files.length).toBeGreaterThan(1);
    for (const text of [...files, ...examples]) expect(fits(parse(text, { merge: true })) || fits.errors).toBe(true);
  });

  test.each([
    step('set: 1', 'retyr: {}'),
    step('sleep: soon'),
    step('set: 1', 'timeout: soon'),
    step('set: 1', 'undo: { id: b, set: 1 }'),
  ])('flow.schema.json rejects %j', (text) => expect(fits(parse(text))).toBe(false));
});
