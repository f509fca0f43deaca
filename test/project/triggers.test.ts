import { loadFlows } from '../../dist/project/flows/index.js';
import { Project } from '../../dist/project/project.js';
import { connectStdio } from '../support/mcp.js';
import { makeProject } from '../support/project.js';

const HOOK = { verify: 'token', secret: '${{ secrets.HOOK }}' };
const flow = (name: string, on: object) => ({
  name,
  inputs: { sha: { type: 'string' }, note: { type: 'string', default: '' } },
  on,
  steps: [{ id: 'done', wait: { signal: 'done' } }],
});
const load = (files) =>
  loadFlows(new Project(makeProject({ 'steptrail.yaml': { vars: { BRANCH: 'main' } }, ...files })));
const messagesOf = ({ invalid }) => invalid.flatMap(({ problems }) => problems.map(({ message }) => message));

test.each([
  [{ verify: 'gitea' }, '"verify" must be one of: github, gitlab, stripe, shopify, slack, meta, standard, token.'],
  [{ verify: undefined }, '"verify" is missing.'],
  [{ verify: {} }, '"verify" needs exactly one of `hmac` and `header`.'],
  [{ verify: { heder: 'X-Pass' } }, 'Unknown key "heder". Did you mean "header"?'],
  [{ verify: { header: 'X-Pass:' } }, `"header" must be a header's name`],
  [{ verify: { hmac: { header: 'X', algorithm: 'md5', encoding: 'hex' } } }, '"algorithm" must be one of: sha1,'],
  [{ verify: { header: 'X-Pass' }, if: "request.headers['x-pass'] != ''" }, 'may hold a credential'],
  [{ verifyToken: '${{ secrets.VERIFY }}' }, '"verifyToken" is only for `verify: meta`.'],
  [{ verify: 'meta', verifyToken: 'hunter2' }, '"verifyToken" must be ${{ secrets.NAME }}.'],
  [{ secret: undefined }, '"secret" is missing.'],
  [{ secret: 'hunter2' }, '"secret" must be ${{ secrets.NAME }}.'],
  [{ pth: 'a' }, 'Unknown key "pth". Did you mean "path"?'],
  [{ path: '/hooks/a' }, '"path" must be what follows /hooks/'],
  [{ path: 'a/../b' }, '"path" must be what follows /hooks/'],
  [{ if: 'request.body.ref ==' }, 'Bad expression `request.body.ref ==`'],
  [{ if: "request.bdy.ref == 'x'" }, 'there is no field of request "bdy". Did you mean "body"?'],
  [{ if: "inputs.sha == 'x'" }, '"inputs" is not in scope. A hook sees `request` and `vars`'],
  [{ if: 'request.body.ref == vars.BRANH' }, 'Did you mean "BRANCH"?'],
  [{ if: "request.headers['X-GitHub-Event'] == 'push'" }, "Write 'x-github-event'."],
  [{ input: { sha: '${{ request.headers.authorization }}' } }, 'may hold a credential'],
  [{ input: { sha: '${{ secrets.HOOK }}' } }, 'only its `secret` may name a secret'],
  [{ input: { sha: 'a', nte: 'b' } }, 'The flow has no input "nte". Did you mean "note"?'],
  [{ input: { note: 'b' } }, 'The flow\'s input "sha" is missing.'],
  [{ input: 'request.body' }, '"input" must be a map'],
  [{ key: 'request.body.id' }, '"key" reads nothing of the request'],
  [{ key: '${{ nope(request.body) }}' }, 'there is no function nope()'],
  [{ signal: { name: 'done' } }, '"executionId" is missing.'],
  [{ signal: { name: 'dne', executionId: '${{ request.body.id }}' } }, 'Did you mean "done"?'],
  [{ signal: { name: 'steptrail.retry_now', executionId: 'a' } }, 'is reserved'],
])('a hook with %j is refused, alone and in a list', async (keys, message) => {
  for (const webhook of [{ ...HOOK, ...keys }, [{ ...HOOK, ...keys }]]) {
    const messages = messagesOf(await load({ 'flows/a.yaml': flow('a', { webhook }) }));
    expect(messages).toEqual([expect.stringContaining(message)]);
    expect(messages[0]).not.toContain('hunter2');
  }
});

test.each([
  [null, 'must be a map. Write {} for every fault.'],
  [{}, 'The flow\'s input "sha" is missing.'],
  [{ when: 'true', input: { sha: 'a' } }, 'Unknown key "when"'],
  [{ if: "fault.stat == 'firing'", input: { sha: 'a' } }, 'there is no field of fault "stat". Did you mean "state"?'],
  [{ input: { sha: '${{ request.body }}' } }, '"request" is not in scope. on.fault sees `fault` and `vars`'],
  [{ input: { sha: '${{ secrets.HOOK }}' } }, 'may not name a secret'],
  [{ input: { sha: '${{ vars.BRANH }}' } }, 'Did you mean "BRANCH"?'],
  [{ input: { sha: '${{ fault.cause }}', nte: 'b' } }, 'The flow has no input "nte".'],
])('an on.fault of %j is refused', async (fault, message) => {
  expect(messagesOf(await load({ 'flows/a.yaml': flow('a', { fault }) }))).toEqual([expect.stringContaining(message)]);
});

test('a path is unique in a flow and in a project, and a text is checked against the other flows', async () => {
  const flows = await load({
    'flows/a.yaml': flow('a', { webhook: HOOK }),
    'flows/b.yaml': flow('b', { webhook: { ...HOOK, path: 'a' } }),
    'flows/c.yaml': flow('c', { webhook: [HOOK, HOOK] }),
  });
  expect(flows.invalid).toMatchObject([
    {
      name: 'b',
      problems: [{ line: 13, message: expect.stringContaining('/hooks/a is taken by a, in flows/a.yaml') }],
    },
    { name: 'c', problems: [{ message: expect.stringContaining('Two hooks have the path "c"') }] },
  ]);
  expect(flows.problemsIn(JSON.stringify(flow('d', { webhook: { ...HOOK, path: 'a' } })))).toHaveLength(1);
  expect(flows.problemsIn(JSON.stringify(flow('a', { webhook: HOOK })))).toEqual([]);
});

test("a tool's name must be one that every client takes, and that no other flow has", async () => {
  const names = ['a.b', 'a_b', 'größe', 'x'.repeat(60), 'y'.repeat(61)];
  const flows = await load(Object.fromEntries(names.map((name, n) => [`flows/${n}.yaml`, flow(name, { tool: true })])));
  expect([...flows.valid.keys()]).toEqual(['a.b', 'x'.repeat(60)]);
  expect(messagesOf(flows)).toEqual([
    expect.stringContaining("The tool's name run_a_b is taken by a.b"),
    expect.stringContaining('may contain only ASCII'),
    expect.stringContaining('over the limit of 64 characters'),
  ]);
});

test.each(['prénom', 'first name', '$filter', 'x'.repeat(65)])("%s cannot name a tool's argument", async (input) => {
  const inputs = { 'Fine_1.a-b': {}, [input]: {} };
  const flows = await load({
    'flows/a.yaml': { ...flow('a', { tool: true }), inputs },
    'flows/b.yaml': { ...flow('b', {}), inputs },
  });
  expect(messagesOf(flows)).toEqual([expect.stringContaining(`cannot be "${input}". Rename the input`)]);
});

test("a TypeScript flow's `on` gets the same checks", async () => {
  const dir = makeProject({
    'flows/taken.yaml': flow('taken', { webhook: { ...HOOK, path: 'good' } }),
    'flows/code.ts': `
      import { defineWorkflow } from 'steptrail/workflow';
      import { z } from 'zod';
      const hook = ${JSON.stringify(HOOK)};
      const run = async () => null;
      export const good = defineWorkflow({ on: { webhook: hook, tool: true }, run });
      export const typo = defineWorkflow({ on: { webhok: hook }, run });
      export const scheme = defineWorkflow({ on: { webhook: [{ ...hook, verify: 'x' }] }, run });
      export const timed = defineWorkflow({ on: { schedule: 'daily' }, run });
      export const expression = defineWorkflow({ on: { webhook: { ...hook, if: 'body.ok' } }, run });
      export const faulty = defineWorkflow({ on: { fault: { if: 'fault.code == 1' } }, run });
      export const text = defineWorkflow({ input: z.string(), on: { tool: true }, run });
      export const lacking = defineWorkflow({ input: z.object({ a: z.int() }), on: { webhook: { ...hook, input: {} } }, run });
    `,
  });
  const listed = await (await connectStdio(dir)).call('workflow_list');
  expect(listed.workflows.map(({ name }) => name)).toEqual(['good']);
  expect(messagesOf(listed).sort()).toEqual([
    expect.stringContaining('The path /hooks/good is taken by good, in flows/code.ts'),
    expect.stringMatching(/^expression, on.webhook.if: .*"body" is not in scope/),
    expect.stringMatching(/^faulty, on.fault.if: .*no field of fault "code"/),
    expect.stringMatching(/^lacking, on.webhook.input: .*"a" is missing/),
    expect.stringMatching(/^scheme, on.webhook.0.verify: "verify" must be one of/),
    expect.stringMatching(/^text, on.tool: .*must be a z.object/),
    expect.stringMatching(/^timed, on.schedule: /),
    expect.stringMatching(/^typo, on.webhok: .*Did you mean "webhook"/),
  ]);
});
