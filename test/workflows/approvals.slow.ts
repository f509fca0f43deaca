/** Defaults, rejections, retries and mistakes in an approval's fields. mcp-adapter/code-approvals.slow.ts has the ways round an approval. */
import { APPROVE_UPDATE } from '../../core/names.js';
import { startStack, type Stack } from '../support/stack.js';
import { FILES, gateHelpersFor, ME, release } from './approval-flows.js';
import { temporalClientOf, type TemporalClient } from './support.js';

let stack: Stack, temporal: TemporalClient;
const { approve, bodies, broken, listedWait, outline, refusal, retry, waiting } = gateHelpersFor(() => stack);

beforeAll(async () => {
  stack = await startStack({ files: FILES, settings: { http: { allow: ['127.0.0.1'] } } });
  temporal = await temporalClientOf(stack);
});

describe.each(['in_yaml', 'in_code'])('%s', (flow) => {
  test.concurrent('a sender that goes round the tool gets the defaults too', async () => {
    const id = await waiting(flow, 7);
    const args: [object] = [{ path: 'gate', approved: true, by: 'ana', values: { ticket: 'T-2' } }];
    await temporal.handle(id).executeUpdate(APPROVE_UPDATE, { args });
    await stack.mcp.finish(id);
    expect(bodies(`/${flow}`).find(({ by }) => by === 'ana').values).toMatchObject({ percent: 7, ticket: 'T-2' });
  });

  test.concurrent.each([250, null])(
    'a computed default of %s is not offered, and its field needs a value',
    async (percent) => {
      const id = await waiting(flow, percent);
      const { fields } = await listedWait(id);
      expect(fields.percent.default).toBeUndefined();
      expect(fields.percent.description).toContain(`The proposed value ${percent} does not fit`);
      expect(await refusal(id, { ticket: 'T-3' })).toMatch(/values\.percent is missing, and its default does not fit/);
      expect(await refusal(id, { ticket: 'T-3', percent })).toMatch(/values\.percent/);
      await approve(id, 'gate', { values: { ticket: 'T-3', percent: 100 } });
      expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
    },
  );

  test.concurrent('a rejection needs no values, and keeps none', async () => {
    const id = await waiting(flow);
    const decision = await approve(id, 'gate', { approved: false, values: { percent: 'never' } });
    expect(decision).toEqual({ summary: expect.stringMatching(/^Rejected/), approved: false, by: ME, comment: null });
    expect((await stack.mcp.finish(id)).status).toBe('FAILED');
    expect(await outline(id)).toEqual(['gate FAILED']);
  });

  test.concurrent('a retry keeps the approval and its values', async () => {
    const mend = broken(`/${flow}`, ({ values }) => values.ticket === 'T-4');
    const id = await waiting(flow);
    await approve(id, 'gate', { values: { ticket: 'T-4', percent: 44 } });
    expect((await stack.mcp.finish(id)).status).toBe('FAILED');
    mend();
    expect((await retry(id)).status).toBe('COMPLETED');
    const sent = bodies(`/${flow}`).filter(({ values }) => values.ticket === 'T-4');
    expect(sent.map(({ values }) => values.percent)).toEqual([44, 44]);
  });
});

test.concurrent.each([
  [{ timeout: '10ms' }, 'TIMEOUT', /gate did not finish within/],
  [{ aprovers: ['ana'] }, 'INVALID_DEFINITION', /Did you mean "approvers"/],
  [{ approvers: [] }, 'INVALID_DEFINITION', /one or more names/],
  [{ fields: { note: { type: 'string' } } }, 'INVALID_DEFINITION', /zod 4 schema/],
  [{ timeout: 'soon' }, 'INVALID_DEFINITION', /"timeout"/],
])('approval() with %j throws %s', async (options, type, reason) => {
  expect((await stack.mcp.run('asks', options)).result).toEqual({ type, message: expect.stringMatching(reason) });
});

test.concurrent(
  'approval() is listed whoever started its run, binds its approvers, and ends with a cancellation',
  async () => {
    const options = { workflowId: 'by-hand', taskQueue: 'steptrail', args: [{ approvers: ['ana'] }] };
    await temporal.client.workflow.start('asks', options);
    expect(await listedWait('by-hand')).toMatchObject({ path: 'gate', approvers: ['ana'], fields: null });
    expect(await refusal('by-hand')).toMatch(/^FORBIDDEN.*Ask one of: ana/);
    await stack.mcp.call('workflow_execution_stop', { executionId: 'by-hand' });
    await stack.mcp.finish('by-hand');
    expect(await outline('by-hand')).toEqual(['gate CANCELED']);
  },
);

test.concurrent('the flow in docs/reference/typescript.md', async () => {
  const id = await stack.mcp.start('order', { product: 'tea' });
  await approve(id, 'review', { values: { quantity: 2 } });
  expect((await stack.mcp.finish(id)).result).toEqual({ cents: 900, by: ME });
});

test.concurrent('a step with no fields takes no values, and its output has none', async () => {
  const steps = [{ id: 'gate', approval: {} }];
  const id = await stack.mcp.start(stack.flow('plain', { steps, output: '${{ steps.gate.output }}' }));
  expect((await listedWait(id)).fields).toBeNull();
  expect(await refusal(id, { percent: 1 })).toMatch(/no field "percent"/);
  await approve(id, 'gate', { values: {} });
  expect((await stack.mcp.finish(id)).result).toEqual({ approved: true, by: ME, comment: null });
});

test.concurrent('a retry with the latest definition asks again only if the fields have changed', async () => {
  broken('/edited');
  const withLimit = (maximum: number) =>
    stack.flow(
      'edited',
      release('/edited', { percent: { maximum, default: 5 }, link: { default: '${{ execution.url }}' } }),
    );
  const id = await waiting(withLimit(100));
  await approve(id, 'gate', { values: { percent: 80 } });
  await stack.mcp.finish(id);
  expect((await retry(id, { useLatestDefinition: true })).status).toBe('FAILED');

  withLimit(50);
  await stack.mcp.call('workflow_execution_retry', { executionId: id, useLatestDefinition: true });
  await approve(id, 'gate', { values: { percent: 50 } });
  await stack.mcp.finish(id);
  expect(bodies('/edited').map(({ values }) => values.percent)).toEqual([80, 80, 50]);
});

test.concurrent('the command takes --values, and a long number keeps its digits', async () => {
  const id = await waiting(stack.flow('typed', release('/typed', { account: { type: 'string' } })));
  const { stdout } = await stack.cli('approve', id, '--values', '{"account": 12345678901234567891}');
  expect(stdout).toContain('with {"account":"12345678901234567891"}');
});

test.concurrent.each([
  [{ type: 'integer', default: 'ten' }, /default does not match its own schema/],
  [{ type: 'integer', maximum: '${{ inputs.percent }}' }, /only `default` may hold/],
  [{ type: 'integer', default: '${{ inputs.precent }}' }, /no input "precent"/],
  [{ tpye: 'integer' }, /"tpye" is not a keyword/],
  [{ type: 'integer', required: true }, /Leave "required" out/],
])('the field %j is refused before any run', async (percent, reason) => {
  const definition = JSON.stringify({ name: 'bad', ...release('/bad', { percent }) });
  const { content } = await stack.mcp.raw('workflow_validate', { definition });
  expect(content[0].text).toMatch(reason);
});
