/** Text that looks like an expression, and that nothing would evaluate. */
import { parseSettings } from '../../../dist/project/settings/index.js';
import { fill, problemsIn, read } from './support.js';

const flow = (more: object) =>
  JSON.stringify({ name: 'f', inputs: { who: { type: 'string' } }, steps: [{ id: 'a', set: 1 }], ...more });
const inLoop = (step: object) => flow({ steps: [{ id: 'each', forEach: [1], steps: [{ id: 'a', ...step }] }] });
const settings = (value: object) => parseSettings('steptrail.yaml', JSON.stringify(value));

test.each([
  ['{{ inputs.who }}', 'inputs.who'],
  ['{{inputs.who}}', 'inputs.who'],
  ['{{{ inputs.who }}}', 'inputs.who'],
  ['{{ inputs.who | upper }}', 'inputs.who'],
  ['{{ upper(inputs.who) }}', 'inputs.who'],
  ['{{ .inputs.who }}', 'inputs.who'],
  ['{{ inputs["who"] }}', 'inputs["who"]'],
  ['{{ inputs.who }', 'inputs.who'],
  ['$ {{ inputs.who }}', 'inputs.who'],
  ['${ { inputs.who }}', 'inputs.who'],
  ['${inputs.who}', 'inputs.who'],
  ['${secrets.KEY}', 'secrets.KEY'],
  ['#{vars.SHOP_URL}', 'vars.SHOP_URL'],
  ['{% if inputs.who %}', 'inputs.who'],
  ['<%= execution.id %>', 'execution.id'],
  ['$[[ inputs.who ]]', 'inputs.who'],
  ['<< inputs.who >>', 'inputs.who'],
  ['{inputs.who}', 'inputs.who'],
  ['$(inputs.who)', 'inputs.who'],
  ['$inputs.who', 'inputs.who'],
  ['{{ inputs | tojson }}', 'inputs'],
  ['{{ toJSON(inputs) }}', 'inputs'],
  ['{{ item }}', 'item'],
  ['${item}', 'item'],
  ['${item.id}', 'item.id'],
])('%s is refused, and both the fix and the escape that it offers work', (template, meant) => {
  const [problem, ...others] = problemsIn(inLoop({ set: `Hello, ${template}` }));
  expect([problem, others]).toEqual([expect.stringContaining(`Write \${{ ${meant} }}.`), []]);
  const escape = /as text, write (.*)\.$/.exec(problem)![1];
  for (const text of [escape, `\${{ ${meant} }}`])
    expect(problemsIn(inLoop({ uses: 'file.write', with: { path: 'p', content: text } }))).toEqual([]);
  expect(fill(`Hello, ${escape}`)).toBe(`Hello, ${template}`);
});

test.each([
  '{{ .Name }}',
  '${inputs} {{ inputs_dir }}',
  '{{ index .Config.Labels "a" }}',
  '{{ .Values.inputs.who }}',
  '{{ customer.name }}',
  '{{ ${{ inputs.who }} }}',
  '${HOME} ${1:-inputs} ${args[@]} $(cat inputs.txt) ${DIR}/inputs.json ${FILE:-./inputs.json}',
  'for item in a b; do echo ${item}; done',
  'cat <<EOF > vars.env',
  '{"inputs": {"who": 1}} $inputs.other',
  'See inputs.who.',
])('%s is ordinary text', (text) => {
  expect(problemsIn(inLoop({ set: text }))).toEqual([]);
});

test("a variable in a command's env is the script's own", () => {
  const script = { argv: ['sh', '-c', 'echo "${item}"'], env: { item: '${{ item }}' } };
  expect(problemsIn(inLoop({ uses: 'command', with: script }))).toEqual([]);
});

const hook = { verify: 'token', secret: '${{ secrets.KEY }}' };
const X = '${{ inputs.who }}';

test.each([
  [{ output: '{{ steps.a.output }}' }, /is not an expression/],
  [{ output: '${{ inputs.who }' }, /never closed/],
  [{ concurrency: { key: '${inputs.who}', limit: 1 } }, /is not an expression/],
  [{ on: { webhook: { ...hook, input: { who: '{{ request.body.who }}' } } } }, /is not an expression/],
  [{ steps: [{ id: 'a', agent: { prompt: 'Greet {{ inputs.who }}' } }] }, /is not an expression/],
  [{ inputs: { who: { default: '${{ vars.SHOP_URL }}' } } }, /not evaluated here.*default: null/],
  [{ inputs: { who: { default: { description: ['{{ vars.SHOP_URL }}'] } } } }, /not evaluated here/],
  [{ steps: [{ id: 'a', name: `Greet ${X}`, set: 1 }] }, /not evaluated here/],
  [{ steps: [{ id: 'a', agent: { model: X, prompt: 'p' } }] }, /not evaluated here/],
  [{ steps: [{ id: 'a', set: 1, verify: [{ schema: { not: { const: X } } }] }] }, /not evaluated here/],
  [{ steps: [{ id: 'a', agent: { prompt: 'p', schema: { description: X } } }] }, /not evaluated here/],
  [{ steps: [{ id: 'a', set: { [X]: 1 } }] }, /not evaluated in a key/],
])('%j is refused', (more, why) => {
  expect(problemsIn(flow(more))).toEqual([expect.stringMatching(why)]);
});

test('a default may be escaped, a description may speak of an expression, and a key can be computed', () => {
  const { definition } = read(
    flow({
      description: `Sends ${X}.`,
      inputs: { who: { default: "${{ '${{ github.actor }}' }}!" } },
      output: '${{ {inputs.who: 1} }}',
    }),
  );
  expect(definition.inputs.who.default).toBe('${{ github.actor }}!');
  expect(fill(definition.output, { inputs: { who: 'a' } })).toEqual({ a: 1 });
});

test.each([
  { vars: { TARGET: '${{ env.TARGET }}' } },
  { vars: { A: { b: ['${{ secrets.KEY }}'] } } },
  { vars: { A: '${{ vars.B' } },
  { vars: { A: '{{ vars.B }}/x' } },
  { files: { root: '${{ vars.ROOT }}' } },
  { commands: { allow: ['${{ vars.TOOL }}'] } },
  { models: { a: { provider: 'openai', model: '${{ env.MODEL }}' } } },
  { mcpServers: { a: { url: 'https://example.com/${{ secrets.KEY }}' } } },
  { mcpServers: { a: { command: 'x', env: { A: '${{ vars.A }}' } } } },
  { mcpServers: { a: { command: 'x', args: ['${secrets.KEY}'] } } },
])('the settings %j are refused', (value) => {
  expect(() => settings(value)).toThrow(/^steptrail.yaml:1:\d+: `.+` is not evaluated here/);
});

test("settings keep other programs' templates, escapes and an MCP server's secrets", () => {
  const vars = { FORMAT: '{{ .Name }} ${HOME}' };
  const mcpServers = { a: { command: 'x', env: { KEY: 'Bearer ${{ secrets.KEY }}' } } };
  expect(settings({ vars: { ...vars, SHA: "${{ '${{ github.sha }}' }}" }, mcpServers })).toMatchObject({
    vars: { ...vars, SHA: '${{ github.sha }}' },
    mcpServers,
  });
});
