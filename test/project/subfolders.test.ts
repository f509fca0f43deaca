import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { loadFlows } from '../../dist/project/flows/index.js';
import { Project } from '../../dist/project/project.js';
import { connectStdio } from '../support/mcp.js';
import { makeProject, writeFiles } from '../support/project.js';

const flow = (name: string, more = '') => `name: ${name}\nsteps: [{ id: a, set: 1 }]\n${more}`;

async function loaded(project: Project) {
  const { valid, invalid } = await loadFlows(project);
  return {
    valid: [...valid.values()].map(({ file }) => file),
    invalid: Object.fromEntries(invalid.map(({ file, problems }) => [file, problems[0].message])),
  };
}

test('flows load from any depth, other files are passed over, and a broken flow is reported', async () => {
  const dir = makeProject({
    'flows/top.yaml': 'name: top\nsteps: [{ id: a, workflow: deep }]\n',
    'flows/a/b/deep.yml': flow('deep'),
    'flows/a/windows.yaml': Buffer.from(`\ufeff${flow('windows').replaceAll('\n', '\r\n')}`, 'utf16le'),
    'flows/a/broken.yaml': 'name: broken\nsteps: [',
    'flows/a/latin.yaml': Buffer.from(flow('latin', '# café'), 'latin1'),
    'flows/a/misspelt.yaml': 'name: misspelt\non: { tool: true }\nstep: []\n',
    'flows/a/nameless.yaml': flow('nameless').replace('name', 'nmae'),
    'flows/a/stepless.yaml': flow('stepless').replace('steps', 'Step'),
    'flows/config/teams.yaml': 'name: teams\nitems: [{ id: a, size: 3 }]\n',
    'flows/config/github.yaml': 'name: ci\non: push\njobs: { a: { steps: [] } }\n',
    'flows/config/prices.yaml': 'name: prices\nitems: { steps: 3 }\n',
    'flows/config/cloudbuild.yaml': 'steps: [{ id: build, name: docker }]\n',
    'flows/config/tekton.yaml': 'kind: Task\nspec:\n  name: a\n  steps: []\n---\nkind: {{ .Values.kind }}\n',
    'flows/config/rows.json': [{ name: 'a', steps: 1 }],
    'flows/config/empty.yaml': '',
    'flows/_drafts/draft.yaml': flow('draft'),
    'flows/.hidden/hidden.yaml': flow('hidden'),
    'flows/node_modules/package/flow.yaml': flow('packaged'),
  });
  const project = new Project(dir);
  const { valid, invalid } = await loaded(project);
  expect(valid).toEqual(['flows/top.yaml', 'flows/a/windows.yaml', 'flows/a/b/deep.yml']);
  expect(Object.keys(invalid)).toEqual(
    ['broken', 'latin', 'misspelt', 'nameless', 'stepless'].map((name) => `flows/a/${name}.yaml`),
  );

  // `dev` applies schedules again whenever it is given other flows.
  const before = await loadFlows(project);
  writeFiles(dir, { 'flows/config/prices.yaml': 'name: prices\n' });
  expect(await loadFlows(project)).toBe(before);
  writeFiles(dir, { 'flows/config/empty.yaml': flow('filled') });
  renameSync(join(dir, 'flows/a/b'), join(dir, 'flows/moved'));
  expect((await loaded(project)).valid.slice(2)).toEqual(['flows/config/empty.yaml', 'flows/moved/deep.yml']);
});

test('a copy in a subfolder never runs in place of the flow above it, even while that is broken', async () => {
  const dir = makeProject({ 'flows/ship.yaml': flow('ship'), 'flows/archive/ship.yaml': flow('ship') });
  const taken = { 'flows/archive/ship.yaml': 'The name "ship" is taken by flows/ship.yaml. Rename one.' };
  expect(await loaded(new Project(dir))).toEqual({ valid: ['flows/ship.yaml'], invalid: taken });
  writeFiles(dir, { 'flows/ship.yaml': 'name: ship\nsteps: [' });
  expect(await loaded(new Project(dir))).toMatchObject({ valid: [], invalid: taken });
});

test('links are followed once, and loops and links to nowhere are passed over', async () => {
  const dir = makeProject({ 'flows/team/a.yaml': flow('a'), 'shared/b.yaml': flow('b'), 'data/c.yaml': flow('c') });
  const links = { 'a.yaml': 'team/a.yaml', 'team/loop': '..', up: '..', self: 'self', gone: 'nowhere' };
  for (const [name, target] of Object.entries({ ...links, shared: '../shared', 'team/again': '../../shared' }))
    symlinkSync(target, join(dir, 'flows', name));
  expect(await loaded(new Project(dir))).toEqual({ valid: ['flows/a.yaml', 'flows/shared/b.yaml'], invalid: {} });
});

test('a flow in a subfolder is listed, and is a tool if it says so', async () => {
  const mcp = await connectStdio(makeProject({ 'flows/team/ping.yaml': flow('ping', 'on: { tool: true }') }));
  expect((await mcp.client.listTools()).tools.map(({ name }) => name)).toContain('run_ping');
  expect((await mcp.call('workflow_list')).workflows).toMatchObject([{ file: 'flows/team/ping.yaml' }]);
});
