// The keys of a flow, of a test file and of steptrail.yaml, from the schemas that check them.
import { z } from 'zod';
import { testFileSchema } from '../../dist/test-runner/schema.js';
import { settingsSchema } from '../../dist/project/settings/index.js';
import { ACTION_INPUTS } from '../../dist/workflows/language/definition/actions.js';
import { definitionSchema } from '../../dist/workflows/language/definition/schema.js';
import { keyTable } from './key-table.js';

/** A definition that is used in several places has a table of its own, so a `$ref` takes only its type and description. */
function jsonSchemaOf(schema) {
  const root = z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
  function withoutRef(node) {
    const ref = (node?.allOf?.[0] ?? node)?.$ref;
    if (!ref) return node;
    const { type, description } = withoutRef(root.definitions[ref.split('/').at(-1)]);
    return { type, description: node.description ?? description };
  }
  return JSON.parse(JSON.stringify(root, (_key, node) => withoutRef(node)));
}

const flow = jsonSchemaOf(definitionSchema.omit({ $schema: true }));
const step = flow.definitions.step.properties;
const on = flow.properties.on.properties;
const testFile = jsonSchemaOf(testFileSchema);
const testCase = testFile.properties.cases.items;
const settings = jsonSchemaOf(settingsSchema);
const entryOf = (section) => settings.properties[section].additionalProperties;

const actions = Object.entries(ACTION_INPUTS).map(([name, input]) => [`${name} keys`, keyTable(jsonSchemaOf(input))]);

export const KEYS = {
  'flow keys': keyTable(flow, {
    on: 'triggers.md',
    labels: 'inspecting.md#labels',
    concurrency: 'concurrency.md#concurrency',
    debounce: 'concurrency.md#debounce',
    local: 'local-steps.md',
  }),
  'step keys': keyTable(flow.definitions.step, {
    uses: 'actions.md',
    sleep: '#sleeping-until-a-time',
    approval: 'approvals.md',
    detach: '#starting-a-flow-without-waiting',
    agent: 'agents.md',
    heartbeatTimeout: 'workers.md#a-worker-that-stalls-or-dies',
    local: 'local-steps.md',
    readOnly: 'repair.md#reads-and-writes',
    rateLimit: 'concurrency.md#rate-limits',
    undo: 'repair.md#undo',
    asset: 'jobs.md#assets',
  }),
  ...Object.fromEntries(actions),
  'approval keys': keyTable(step.approval),
  'agent keys': keyTable(step.agent, { tools: '#tools' }),
  'agent tool keys': keyTable(step.agent.properties.tools, { 'approval.notify': 'approvals.md#telling-people' }),
  'concurrency keys': keyTable(flow.properties.concurrency),
  'debounce keys': keyTable(flow.properties.debounce),
  'trigger keys': keyTable(flow.properties.on, {
    webhook: '#webhooks',
    schedule: 'schedules.md',
    fault: '#faults',
    tool: '#a-flow-as-a-tool',
  }),
  'webhook keys': keyTable(flow.definitions.webhook, { key: '#redeliveries' }),
  'schedule keys': keyTable(on.schedule, { dayAndWeekday: '#a-day-and-a-weekday', overlap: '#overlap' }),
  'fault keys': keyTable(on.fault),

  'case keys': keyTable(testCase, {
    fault: '#faults',
    request: '#requests',
    stubs: '#stubs',
    approvals: '#approvals-and-signals',
    signals: '#approvals-and-signals',
    expect: '#expectations',
  }),
  'stub keys': keyTable(testFile.definitions.stub),
  'decision keys': keyTable(testFile.definitions.decision),
  'request keys': keyTable(testCase.properties.request),
  'expectation keys': keyTable(testCase.properties.expect),
  'step expectation keys': keyTable(testFile.definitions.stepExpectation),

  'settings keys': keyTable(settings, {
    models: 'agents.md#models',
    connections: 'connections.md',
    mcpServers: 'agents.md#mcp-servers',
    rateLimits: 'concurrency.md#rate-limits',
    'http.allow': 'actions.md#guards',
    'taskQueues.allow': 'serving.md#other-task-queues',
    ignore: 'health.md#ignore',
    'approvals.notify': 'approvals.md#telling-people',
    expect: 'diagnoses.md#expect',
    worker: 'workers.md#heartbeats',
    'history.maxEvents': 'limits.md#long-runs',
    environments: '#environments',
  }),
  'model keys': keyTable(entryOf('models'), { providerOptions: '#provider-options' }),
  'connection keys': keyTable(entryOf('connections')),
  'MCP server keys': keyTable(entryOf('mcpServers')),
  'rate limit keys': keyTable(entryOf('rateLimits')),
  'ignore keys': keyTable(settings.properties.ignore),
  'expect keys': keyTable(entryOf('expect')),
  'worker keys': keyTable(settings.properties.worker),
};
