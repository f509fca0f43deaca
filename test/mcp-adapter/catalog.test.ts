import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { CATALOG } from '../../dist/mcp-adapter/catalog/index.js';
import { listingOf } from '../../dist/mcp-adapter/catalog/listing.js';
import { setsOf } from '../../dist/mcp-adapter/catalog/tool-sets.js';
import { connectStdio, type Mcp } from '../support/mcp.js';
import { ROOT } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { allRefusals } from '../support/schema-rules.js';
import { breakingChanges } from '../compatibility/schemas/compare.js';
import { snapshotOf, storedSnapshot } from '../compatibility/schemas/snapshot.js';

const VALIDATORS = [new Ajv(), new Ajv2020()];

let mcp: Mcp;
let tools: any[];

beforeAll(async () => {
  mcp = await connectStdio(makeProject(), { TEMPORAL_ADDRESS: process.env.TEST_ADDRESS });
  ({ tools } = await mcp.client.listTools());
});

test('no tool, argument or reply field of the snapshot is gone, and no input is stricter', () => {
  expect(breakingChanges(storedSnapshot(), snapshotOf(CATALOG.map(listingOf)))).toEqual([]);
});

test('the snapshot holds every addition, which `npm run record:schemas` sees to', () => {
  expect(storedSnapshot()).toEqual(snapshotOf(CATALOG.map(listingOf)));
});

test('the tools that change anything are marked so, and no others', () => {
  const marked = (holds) => tools.filter(({ annotations }) => holds(annotations)).map(({ name }) => name);
  expect(marked(({ readOnlyHint }) => !readOnlyHint)).toEqual([
    'workflow_execute',
    'workflow_interact',
    'workflow_approve',
    'workflow_execution_stop',
    'workflow_execution_retry',
    'workflow_execution_repair',
    'workflow_batch',
    'workflow_schedule_manage',
  ]);
  expect(marked(({ destructiveHint }) => destructiveHint)).toEqual(
    expect.arrayContaining(['workflow_execution_stop', 'workflow_schedule_manage']),
  );
});

test('the instructions and descriptions name only tools that exist', () => {
  const wording = [mcp.client.getInstructions(), ...tools.map(({ description }) => description)].join(' ');
  const fields = tools.flatMap(({ outputSchema }) => Object.keys(outputSchema.properties));
  const known = [...tools.map(({ name }) => name), ...fields];
  expect(wording.match(/\b(workflow|get|await)_\w+/g)!.filter((name) => !known.includes(name))).toEqual([]);
});

test.each([
  ['workflow_status', 'get_workflow_status'],
  ['workflow_list', 'workflow_execution_list'],
  ['workflow_execution_get_step', 'workflow_execution_get_steps'],
  ['workflow_execution_retry', 'workflow_execution_repair'],
])('%s and %s each name the other in their first sentence', (one, other) => {
  const namedBy = (name: string) =>
    tools
      .find((tool) => tool.name === name)
      .description.split('. ')[0]
      .match(/\w+/g);
  expect(namedBy(one)).toContain(other);
  expect(namedBy(other)).toContain(one);
});

test('an unknown tool is a protocol error that suggests the right name', async () => {
  await expect(mcp.raw('workflow_statuss')).rejects.toMatchObject({
    code: -32602,
    message: expect.stringMatching(/^MCP error -32602: There is no tool "workflow_statuss".*workflow_status/),
  });
});

test('the set inspect has workflow_stats, and is listed in under 20 KB', async () => {
  const inspect = await connectStdio(makeProject(), { TEMPORAL_ADDRESS: process.env.TEST_ADDRESS }, [
    '--tools',
    'inspect',
  ]);
  const listed = await inspect.client.listTools();
  expect(listed.tools.map(({ name }) => name)).toContain('workflow_stats');
  expect(Buffer.byteLength(JSON.stringify(listed))).toBeLessThan(20_000);
});

test('each listed resource can be read, and no other', async () => {
  const { resources } = await mcp.client.listResources();
  const read = async ({ uri }) => ((await mcp.client.readResource({ uri })).contents[0] as any).text;
  expect(await Promise.all(resources.map(read))).toEqual([
    ['language', 'actions', 'expressions', 'secrets', 'limits']
      .map((page) => readFileSync(`${ROOT}docs/reference/${page}.md`, 'utf8'))
      .join('\n'),
    readFileSync(`${ROOT}flow.schema.json`, 'utf8'),
    expect.stringContaining(readFileSync(`${ROOT}dist/console/app.js`, 'utf8')),
  ]);
  expect(tools.filter(({ _meta }) => _meta?.ui.resourceUri === resources[2].uri).map(({ name }) => name)).toEqual([
    'workflow_diagnose',
    'workflow_execution_get_steps',
  ]);
  await expect(read({ uri: 'steptrail://package.json' })).rejects.toMatchObject({ code: -32002 });
});

describe.each<string>(CATALOG.map(({ name }) => name))('%s', (name) => {
  const listed = () => tools.find((tool) => tool.name === name);

  test('has a name, a title and a description that clients show whole', () => {
    expect(name).toMatch(/^[a-z_]{1,64}$/);
    expect(tools.filter(({ title }) => title === listed().title)).toHaveLength(1);
    expect(listed().description.length).toBeGreaterThan(80);
    expect(listed().description.length).toBeLessThan(2048);
  });

  test('is in a set of --tools', () => {
    expect(setsOf(name)).not.toEqual([]);
  });

  test('has all four hints, and is read-only exactly when the read scope may call it', () => {
    const reads = CATALOG.find((tool) => tool.name === name)!.scope === 'read';
    expect(listed().annotations).toEqual({
      title: listed().title,
      readOnlyHint: reads,
      destructiveHint: reads ? false : expect.any(Boolean),
      idempotentHint: expect.any(Boolean),
      openWorldHint: expect.any(Boolean),
    });
  });

  test('takes a strict object, and gives one that has room for new fields', () => {
    const { inputSchema, outputSchema } = listed();
    expect(inputSchema).toMatchObject({ type: 'object', additionalProperties: false });
    expect(['type', 'properties', 'required', 'additionalProperties']).toEqual(
      expect.arrayContaining(Object.keys(inputSchema)),
    );
    expect(Object.keys(outputSchema.properties)).not.toEqual([]);
    expect(JSON.stringify(outputSchema)).not.toContain('"additionalProperties":false');
  });

  test('has schemas with no references or lists of types, valid in draft 7 and in 2020-12', () => {
    for (const schema of [listed().inputSchema, listed().outputSchema]) {
      expect(JSON.stringify(schema)).not.toMatch(/"\$ref"|"type":\[/);
      for (const ajv of VALIDATORS) expect(ajv.validateSchema(schema) || ajv.errorsText()).toBe(true);
    }
  });

  test('lists all its arguments, in a schema that every client and provider takes', () => {
    const { inputSchema } = listed();
    expect(allRefusals(inputSchema)).toEqual([]);
    expect(Object.keys(inputSchema.properties)).toEqual(
      Object.keys(CATALOG.find((tool) => tool.name === name)!.input.shape),
    );
  });

  test('refuses an unknown argument by name', async () => {
    expect(await mcp.refusal(name, { colour: 'red' })).toMatch(/^INVALID_INPUT: .*Unknown argument "colour"/);
  });
});
