/**
 * Work that comes late to `debounce` and `onFull: latest`: it waited for a worker, or was reset or restarted.
 * Only a worker ends a debounce, so the starts that are made before it runs do not race the period.
 */
import { post, startStack, temporal, type Stack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf } from '../support.js';
import { NEWEST_IN_CODE, slotHelpers } from './support.js';

let stack: Stack;
let direct: Awaited<ReturnType<typeof temporalClientOf>>;
const { bodies, broken, diagnosed, retry, signal, start } = slotHelpers(() => stack);

const N = { n: { type: 'integer' } };
const inputOf = async (executionId: string) =>
  (await stack.mcp.call('workflow_execution_get_step', { executionId })).value.input;
const startDirectly = (type: string, workflowId: string, input: object) =>
  direct.client.workflow.start(type, { workflowId, taskQueue: 'steptrail', args: [input] });

/** What the calls that were made before the worker started gave. */
let early: { last: string[]; changed: string; settles: string[] };
let mend: () => void;

beforeAll(async () => {
  stack = await startStack({
    files: {
      'flows/coded.ts': `
        import { CancellationScope, startChild, workflowInfo } from '@temporalio/workflow';
        ${NEWEST_IN_CODE}
        export const settles = defineWorkflow({ input, debounce: { key: ({ team }) => team, period: '1s' }, run });
        // It stands for a fault that was mended before the retry.
        const key = () => (workflowInfo().runId === workflowInfo().originalExecutionRunId ? '' : 'newest');
        export const mended = defineWorkflow({ input, concurrency: { key, limit: 1, onFull: 'latest' }, run });
        export const plain = defineWorkflow({ input, run });
        export async function nothing() {}
        export const tidy = defineWorkflow({
          concurrency: { limit: 1, onFull: 'latest' },
          run: () => run({ n: 0 }).then(() => startChild(nothing)).then(() => 'done').finally(() =>
            CancellationScope.nonCancellable(() => startChild(nothing))),
        });
      `,
    },
  });
  // It has registered the search attributes.
  await stack.worker.kill('SIGTERM');
  direct = await temporalClientOf(stack);
  const { mcp } = stack;
  mend = broken('/last');
  stack.flow('last', {
    inputs: N,
    debounce: { period: '1s', max: '1s' },
    concurrency: { key: 'last-${{ inputs.n }}', limit: 1 },
    steps: [{ id: 'hold', wait: { signal: 'go' } }, post('record', '/last', {}, { n: '${{ inputs.n }}' })],
  });
  stack.flow('held', {
    inputs: N,
    labels: { n: '${{ inputs.n }}' },
    debounce: { period: '1h' },
    steps: [{ id: 'n', set: 1 }],
  });

  const last = [await mcp.start('last', { n: 1 }, { idempotencyKey: 'one', projectId: 'first' })];
  await signal(last[0], 'go');
  last.push(await mcp.start('last', { n: 2 }, { executionId: 'unused', styleId: 'second' }));
  const changed = await mcp.refusal('workflow_execute', {
    workflowIdentifier: 'last',
    input: { n: 3 },
    idempotencyKey: 'one',
  });

  const settles = [await mcp.start('settles', { n: 1 })];
  await signal(settles[0], 'go', 'early');
  settles.push(await mcp.start('settles', { n: 2 }), await mcp.start('settles', { n: 3, team: 'b' }));

  await startDirectly('held', 'held-old', { n: 1 });
  await start('held', 'held-new', { n: 2 });

  await start('plain', 'unseen', { n: 4 });
  await direct.client.workflow.start('plain', {
    workflowId: 'delayed',
    taskQueue: 'steptrail',
    args: [{ n: 5 }],
    startDelay: '1h',
  });
  await Promise.all(['unseen', 'delayed'].map((id) => direct.client.workflow.getHandle(id).cancel()));

  early = { last, changed, settles };
  await stack.startWorker();
}, 300_000);

test.concurrent('the retry of a run that was cancelled before its first workflow task is not cancelled', async () => {
  expect((await stack.mcp.finish('unseen')).status).toBe('CANCELED');
  await stack.mcp.call('workflow_execution_retry', { executionId: 'unseen' });
  await signal('unseen', 'go');
  expect(await stack.mcp.finish('unseen')).toMatchObject({ status: 'COMPLETED', result: { n: 4 } });

  await stack.mcp.finish('delayed');
  expect(await stack.mcp.refusal('workflow_execution_retry', { executionId: 'delayed' })).toContain(
    'was cancelled before any worker ran it',
  );
});

test.concurrent('an early signal is kept, and search attributes and a retry go by the last start', async () => {
  const [executionId, second] = early.last;
  expect(second).toBe(executionId);
  expect(early.changed).toContain('another workflow, input or scope');
  expect((await stack.mcp.finish(executionId)).status).toBe('FAILED');
  const described = await temporal(stack.namespace, 'workflow', 'describe', '--workflow-id', executionId);
  expect(described).toContain('SteptrailStyleId');
  expect(described).not.toContain('SteptrailProjectId');

  mend();
  expect((await retry(executionId)).status).toBe('COMPLETED');
  expect(await stack.mcp.start('last', { n: 1 }, { idempotencyKey: 'one', projectId: 'first' })).toBe(executionId);
  expect(bodies('/last')).toEqual([{ n: 2 }, { n: 2 }]);
});

test.concurrent('in TypeScript, each key has a run, which gets the signals that came while it waited', async () => {
  const [first, second, ofOtherKey] = early.settles;
  expect(second).toBe(first);
  expect(ofOtherKey).not.toBe(first);
  expect((await stack.mcp.finish(first)).result).toEqual({ n: 2, heard: ['early'] });
  expect(await inputOf(first)).toMatchObject({ n: 2 });
});

test.concurrent('a run that waited for a worker does not replace the input of a later start', async () => {
  expect((await stack.mcp.finish('held-old')).result).toEqual({ debouncedInto: 'held-new' });
  expect(await inputOf('held-new')).toEqual({ n: 2 });
  // Once the run has read the start, its labels show which one it goes by.
  await until(async () => {
    const events = await direct.events('held-new');
    const signalled = events.findIndex((each) => each.workflowExecutionSignaledEventAttributes);
    return events.slice(signalled).some((each) => each.workflowTaskCompletedEventAttributes);
  });
  expect((await direct.handle('held-new').describe()).searchAttributes.SteptrailLabels).toEqual(['n=2']);
});

test.concurrent(
  'old work that is restarted or reset is not debounced, where it could replace a newer input',
  async () => {
    /** A run that is debounced continues as new. */
    const endsInOneRun = async (executionId: string) => {
      await signal(executionId, 'go');
      expect((await stack.mcp.finish(executionId)).status).toBe('COMPLETED');
      const [{ workflowExecutionStartedEventAttributes: started }] = await direct.events(executionId);
      return !started.continuedExecutionRunId;
    };
    const executionId = await stack.mcp.start('settles', { n: 1, team: 'restarted' });
    await diagnosed(executionId, 'WAITING_FOR_INPUT');
    await stack.mcp.call('workflow_execution_repair', { executionId, action: 'restart' });
    expect(await endsInOneRun(executionId)).toBe(true);

    const { firstExecutionRunId } = await startDirectly('settles', 'reset', { n: 1, team: 'reset' });
    await diagnosed('reset', 'WAITING_FOR_INPUT');
    const from = ['--workflow-id', 'reset', '--run-id', firstExecutionRunId, '--type', 'FirstWorkflowTask'];
    await temporal(stack.namespace, 'workflow', 'reset', ...from, '--reason', 'By hand');
    expect(await endsInOneRun('reset')).toBe(true);
  },
);

test.concurrent(
  'with onFull: latest, the retry of a run that never asked for its slot does not land on a newer one',
  async () => {
    await startDirectly('mended', 'never-asked', { n: 1 });
    expect((await stack.mcp.finish('never-asked')).status).toBe('FAILED');
    await start('newest', 'newer', { n: 2 });
    await signal('newer', 'go');
    await stack.mcp.finish('newer');
    expect((await retry('never-asked')).diagnosis.summary).toContain('Superseded by newer');

    await stack.mcp.call('workflow_execution_retry', { executionId: 'never-asked', accept: ['superseded'] });
    await signal('never-asked', 'go');
    expect((await stack.mcp.finish('never-asked')).status).toBe('COMPLETED');
  },
);

test.concurrent('a reset whose caller accepted nothing is skipped, and ends without cleaning up', async () => {
  for (const executionId of ['tidy-0', 'tidy-1']) {
    await stack.mcp.start('tidy', {}, { executionId });
    await diagnosed(executionId, 'WAITING_FOR_INPUT');
    await signal(executionId, 'go');
    await stack.mcp.finish(executionId);
  }
  const { events } = direct;
  const history = await events('tidy-0');
  const signalled = history.findIndex((each) => each.workflowExecutionSignaledEventAttributes?.signalName === 'go');
  const afterSignal = history.slice(signalled).find((each) => each.workflowTaskCompletedEventAttributes);
  const reset = ['--workflow-id', 'tidy-0', '--event-id', `${afterSignal.eventId}`, '--reason', 'By hand'];
  await temporal(stack.namespace, 'workflow', 'reset', ...reset);
  expect((await stack.mcp.finish('tidy-0')).diagnosis.summary).toContain('Superseded by tidy-1');
  expect((await events('tidy-0')).filter((each) => each.startChildWorkflowExecutionInitiatedEventAttributes)).toEqual(
    [],
  );
});
