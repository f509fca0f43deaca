import { connectStdio } from '../support/mcp.js';
import { makeProject, writeFiles } from '../support/project.js';

const action = (shape: string) => `
  import { defineAction } from 'steptrail/action';
  import { z } from 'zod';
  console.log('This must not reach the MCP client.');
  export default defineAction({ description: 'Bills.', input: z.object(${shape}), run: () => null });
`;

test('workflow_list gives each action with its input schema, within a bound, and as the files are now', async () => {
  const dir = makeProject({
    'actions/charge.ts': action('{ cents: z.int() }'),
    'actions/huge.ts': action("{ text: z.string().describe('x'.repeat(30_000)) }"),
    'actions/helper.ts': 'export const RATE = 1;',
    'actions/broken.ts': 'export const = ;',
  });
  const mcp = await connectStdio(dir);
  const { actions, notices } = await mcp.call('workflow_list');
  const byName = Object.fromEntries(actions.map((each) => [each.name, each]));
  expect(Object.keys(byName)).toEqual(['http', 'file.read', 'file.write', 'command', 'mcp', 'charge', 'huge']);
  expect(byName.http).toMatchObject({ file: null, inputSchema: { required: ['url'] } });
  expect(byName.charge).toMatchObject({
    description: 'Bills.',
    file: 'actions/charge.ts',
    inputSchema: { properties: { cents: { type: 'integer' } } },
  });
  expect(byName.huge.inputSchema).toBeNull();
  expect(notices).toEqual([expect.stringContaining('actions/broken.ts'), expect.stringContaining('Give `name`')]);
  expect((await mcp.call('workflow_list', { name: 'huge' })).actions[0].inputSchema.required).toEqual(['text']);

  writeFiles(dir, { 'actions/charge.ts': action('{ euros: z.number() }') });
  expect((await mcp.raw('workflow_list', { name: 'charge' })).content[0].text).toMatch(
    /Action charge: Bills.\n.*euros/,
  );

  writeFiles(dir, { 'actions/broken.ts': 'process.exit(3);' });
  const without = await mcp.call('workflow_list');
  expect(without.actions).toHaveLength(5);
  expect(without.notices).toEqual([expect.stringContaining('ended the process, with code 3')]);
});

test('workflow_validate loads the actions as they are now, and only for a definition that calls one', async () => {
  const dir = makeProject({
    'actions/charge.ts': `import { field } from './field.mjs'; ${action('{ [field]: z.int() }')}`,
    'actions/field.mjs': "export const field = 'cents';",
  });
  const mcp = await connectStdio(dir);
  const draft = (step: object) => ({ definition: JSON.stringify({ name: 'draft', steps: [{ id: 'a', ...step }] }) });
  const charges = draft({ uses: 'charge', with: { cents: 1 } });
  expect((await mcp.call('workflow_validate', charges)).valid).toBe(true);

  writeFiles(dir, { 'actions/field.mjs': "export const field = 'euros';" });
  expect((await mcp.call('workflow_validate', charges)).problems[0].message).toContain('Unknown key "cents"');

  writeFiles(dir, { 'actions/broken.ts': 'process.exit(3);' });
  expect((await mcp.call('workflow_validate', draft({ set: 1 }))).valid).toBe(true);
  expect(await mcp.refusal('workflow_validate', charges)).toContain('ended the process, with code 3');
});
