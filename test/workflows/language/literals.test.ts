import { parseSettings } from '../../../project/settings/index.js';
import { problemsIn, read } from './support.js';

const flow = (step: string, more = '') => `name: a\n${more}steps:\n  - id: a\n    ${step.replaceAll('\n', '\n    ')}\n`;
const inputOf = (uses: string, input: string) => read(flow(`uses: ${uses}\nwith: ${input}`)).definition.steps[0].with;

test.each([
  [
    'http',
    '{ url: u, query: { v: 3.10, n: [1e3, 0x1F, +5, 7, True], none: ~ }, headers: { V: 2.0 }, body: { price: 9.90 } }',
    {
      query: { v: '3.10', n: ['1e3', '0x1F', '+5', 7, 'True'], none: null },
      headers: { V: '2.0' },
      body: { price: 9.9 },
    },
  ],
  [
    'http',
    '{ url: u, headers: { content-type: application/x-www-form-urlencoded }, body: { a: { v: 3.10 } } }',
    { body: { a: { v: '3.10' } } },
  ],
  ['http', '{ url: u, files: [{ field: f, path: p }], body: { v: 3.10 } }', { body: { v: '3.10' } }],
  [
    'command',
    '{ argv: [pyenv, &v 3.10], env: { <<: { V: *v } }, stdin: { v: *v } }',
    { argv: ['pyenv', '3.10'], env: { V: '3.10' }, stdin: { v: 3.1 } },
  ],
  ['file.write', '{ path: p, content: 3.10 }', { content: '3.10' }],
])('%s with %s sends text as it was written, and JSON as numbers', (uses, input, expected) => {
  expect(inputOf(uses, input)).toMatchObject(expected);
});

test('so do the calls of checks, writes, handlers and tools', () => {
  const call = 'uses: command, with: { argv: [a, 3.10] }';
  const step = `agent: { prompt: p, tools: [{ name: t, ${call} }] }
verify: [{ ${call} }]\nwrite: [{ ${call} }]\nrecover: { ${call} }\nundo: { ${call} }`;
  expect(JSON.stringify(read(flow(step)).definition).match(/\["a",.*?\]/g)).toEqual(Array(5).fill('["a","3.10"]'));
});

test('a key is as it was written', () => {
  const { definition } = read(flow('set: { 3.10: a, 3.1: b, 007: c }'));
  expect(definition.steps[0].set).toEqual({ '3.10': 'a', '3.1': 'b', '007': 'c' });
});

test('a literal that expressions will read is warned of, with its place', () => {
  const text = flow(
    'forEach: [3.9, 3.10]\nsteps: [{ id: b, set: { v: 1.0 } }, { id: c, workflow: child, with: { v: 1e3 } }]',
    'inputs: { v: { default: 2.50, maximum: 9.0 } }\n',
  );
  expect(read(text).warnings.map(({ line, column, message }) => `${line}:${column} ${message.split('. ')[0]}`)).toEqual(
    [
      '2:25 YAML reads 2.50 as 2.5',
      '5:20 YAML reads 3.10 as 3.1',
      '6:32 YAML reads 1.0 as 1',
      '6:78 YAML reads 1e3 as 1000',
    ],
  );
});

test('jsonNumber() is refused where its number would turn back into text', () => {
  expect(problemsIn(flow(`set: \${{ [jsonNumber('1')] }}`))).toEqual([
    expect.stringContaining("in an action's `with`"),
  ]);
  expect(problemsIn(flow(`workflow: child\nwith: \${{ '1'.jsonNumber() }}`))).toHaveLength(1);
  expect(problemsIn(flow(`set: \${{ toJSON([jsonNumber('1')]) }}`))).toEqual([]);
});

test("an MCP server's settings are sent as they were written", () => {
  const source = 'mcpServers: { a: { command: uv, args: [--python, 3.10, 7], env: { V: 1.0 } } }\nvars: { v: 3.10 }';
  expect(parseSettings('steptrail.yaml', source)).toMatchObject({
    mcpServers: { a: { args: ['--python', '3.10', '7'], env: { V: '1.0' } } },
    vars: { v: 3.1 },
  });
});
