import { join } from 'node:path';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';

const action = (keys: string, before = '') => `
  import { defineAction } from 'steptrail/action';
  import { z } from 'zod';
  ${before}
  export default defineAction({ ${keys} });`;

const QUOTE = `
  input: z.object({
    product: z.string(),
    quantity: z.int().default(1),
    price: z.coerce.number().optional(),
    to: z.union([z.object({ zip: z.int() }), z.int()]).optional(),
  }).refine(({ product }) => /^\\w+$/.test(product), 'must name a product in one word.'),
  run: () => 1`.replaceAll('\n', '');

const calling = (name: string, ...steps: string[]) => ({
  [`flows/${name}.yaml`]: `name: ${name}\ninputs: { a: {} }\nsteps:\n${steps.map((step, n) => `  - { id: s${n}, ${step} }\n`).join('')}`,
});

let dir: string;
let result: { code: number | null; stdout: string };
const problemsOf = (file: string) =>
  JSON.parse(result.stdout)
    .problems.filter((problem) => problem.file === file)
    .map(({ line, message }) => `${line}: ${message}`);

beforeAll(async () => {
  dir = makeProject({
    // It prints and never lets its process end, neither of which may reach validate.
    'actions/quote.ts': action(QUOTE, "console.log('Connected'); setInterval(() => {}, 1000);"),
    'actions/bare.ts': action('run: () => 1'),
    'actions/link.ts': action('input: z.object({ url: z.string().transform((url) => new URL(url)) }), run: () => 1'),
    'actions/helper.ts': 'export const rate = 2;',
    'actions/syntax.ts': 'const a = 1;\nconst b = ;',
    'actions/imports.ts': "export { default } from './gone.js';",
    'actions/json-schema.ts': action("input: { type: 'object' }, run: () => 1"),
    'actions/misspelled.ts': action('inputs: z.object({}), run: () => 1'),
    'actions/idle.ts': action('input: z.object({})'),
    'actions/http.ts': action('run: () => 1'),
    'flows/reads.ts': "import { readFileSync } from 'node:fs'; export default async () => readFileSync('a', 'utf8');",
    ...calling(
      'good',
      "uses: quote, with: { product: '${{ inputs.a }}' }",
      "uses: quote, with: { product: tea, quantity: '${{ 2 }}', price: '5', to: { zip: '${{ 1 }}' } }",
      "uses: link, with: { url: '${{ inputs.a }}' }",
      'uses: bare, with: { anything: 1 }',
      'set: { uses: quote, with: {} }',
      'agent: { prompt: Hi, tools: [{ name: quote, uses: quote }] }',
    ),
    ...calling(
      'bad',
      'uses: quote',
      "uses: quote, with: { product: '${{ inputs.a }}', quantity: two }",
      'uses: quote, with: { product: tea, quantty: 2 }',
      'uses: quote, with: { product: green tea }',
      'steps: [{ id: in, set: 1, undo: { set: 1, write: [{ uses: quote, with: { product: 7 } }] } }]',
      'uses: helper',
      'uses: syntax',
    ),
  });
  result = await cli(['validate', '--json', '--dir', dir]);
});

test.each([
  ['syntax', /^2: .*Unexpected token/],
  ['imports', /Cannot find module '.\/gone.js'/],
  ['json-schema', /`input` of defineAction must be a zod schema/],
  ['misspelled', /no key "inputs".*"input"/],
  ['idle', /needs a `run` function/],
  ['http', /a name that Steptrail uses/],
])('validate refuses actions/%s.ts, and says why', (name, reason) => {
  expect(result.code).toBe(2);
  expect(problemsOf(`actions/${name}.ts`)).toEqual([expect.stringMatching(reason)]);
});

test('a TypeScript flow that loads, but imports what a workflow may not, is refused', () => {
  expect(problemsOf('flows/reads.ts')).toEqual([
    "1: It cannot be bundled as a workflow: it imports 'node:fs'. Move the code that needs it to an action.",
  ]);
});

test('a helper, an action with no input, and a `with` that depends on expressions are valid', () => {
  const files = ['actions/helper.ts', 'actions/bare.ts', 'actions/quote.ts', 'flows/good.yaml'];
  expect(files.flatMap(problemsOf)).toEqual([]);
});

test("a `with` that misses its action's schema is refused at its line", () => {
  expect(problemsOf('flows/bad.yaml')).toEqual(
    [
      /^4: "product" is missing/,
      /^5: "quantity" must be a number/,
      /^6: Unknown key "quantty".*"quantity"/,
      /^7: "with" must name a product in one word/,
      /^8: "product" must be text/,
      /^9: actions\/helper.ts exports no action/,
      /^10: The action "syntax" does not load. actions\/syntax.ts:2:/,
    ].map((problem) => expect.stringMatching(problem)),
  );
});

test('one file is held to the actions too', async () => {
  const { code, stdout } = await cli(['validate', join(dir, 'flows/bad.yaml'), '--dir', dir]);
  expect([code, stdout]).toEqual([2, expect.stringContaining('Unknown key "quantty"')]);
});

test('an action that ends its process as it loads does not pass for valid', async () => {
  const { code, stderr } = await cli(['validate', '--dir', makeProject({ 'actions/a.ts': 'process.exit(0);' })]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('actions/ ended the process')]);
});
