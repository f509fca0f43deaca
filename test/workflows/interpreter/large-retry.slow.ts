/** A retry of the largest list fits a run's arguments with no payload store, and its run passes every item. */
import { itemDigestsOf } from '../../../core/digest.js';
import { newState, whyTooLarge } from '../../../workflows/run-state.js';
import { LIMITS } from '../../../core/limits.js';
import { sentDigest } from '../../../workflows/resume-format.js';
import { payload } from '../../support/by-hand.js';
import { post, startStack } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { temporalClientOf } from '../support.js';

test('20,000 finished items of three steps are compared and kept, but for the one that has changed', async () => {
  const stack = await startStack();
  const temporal = await temporalClientOf(stack);
  const ids = ['a', 'b', 'c'];
  const flow = (items: number) => ({
    steps: [
      {
        id: 'each',
        forEach: `\${{ range(${items}) }}`,
        steps: ids.map((id) => post(id, '/item', {}, { n: '${{ item }}' })),
      },
    ],
  });
  // To run 60,000 steps would take minutes, so a real retry of one item is the pattern for the state.
  const { executionId } = await stack.mcp.run(stack.flow('many', flow(1)));
  await stack.mcp.call('workflow_execution_retry', { executionId, repeat: ['each[0]/c'] });
  await stack.mcp.finish(executionId);
  const [{ workflowExecutionStartedEventAttributes: started }] = await temporal.events(executionId);
  const small = JSON.parse(Buffer.from(started.input.payloads[1].data).toString());
  const sentBy = (n: number) =>
    `w${sentDigest([['http', { method: 'POST', url: `${stack.receiver.url}/item`, body: { n } }]])}`;
  expect(small.resume.sent['each[]/a']).toEqual([sentBy(0)]);

  const items = [...Array(LIMITS.items).keys()];
  small.plan.flows.many.definition.steps = flow(items.length).steps;
  const sent = Object.fromEntries(ids.map((id) => [`each[]/${id}`, items.map(sentBy)]));
  sent['each[]/c'][19_999] = sentBy(-1);
  const lists = { each: { digests: itemDigestsOf(items).join(' '), progress: 'f'.repeat(items.length) } };
  const state = newState({ ...small, origin: {}, resume: { ...small.resume, sent, lists } });
  expect(whyTooLarge({ ids: items }, state, LIMITS.valueBytes)).toBeUndefined();

  const before = stack.receiver.calls.length;
  await temporal.client.workflowService.startWorkflowExecution({
    ...{ namespace: stack.namespace, workflowId: 'large', requestId: 'large', memo: started.memo },
    ...{ workflowType: started.workflowType, taskQueue: started.taskQueue },
    input: { payloads: [started.input.payloads[0], payload('json/plain', JSON.stringify(state))] },
  });
  const { error } = await until(async () => {
    const reply = await stack.mcp.call('workflow_run_wait', { executionId: 'large', waitSeconds: 20 });
    return reply.done && reply;
  });
  expect([error.message, stack.receiver.calls.length]).toEqual([
    expect.stringMatching(/^each\[19999\]\/c has run/),
    before,
  ]);
});
