/** A caller who may not approve cannot lead a flow round its approval. */
import { startServe, tokenFor } from '../../server/serving.js';
import { helpersFor } from '../../support/flows.js';
import { connectHttp, type Mcp } from '../../support/mcp.js';
import { gate } from '../../support/receiver.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';

const STOP = 'workflow_execution_stop';

let stack: Stack, runner: Mcp;
const { approve, bodies, broken, waitingAt } = helpersFor(() => stack);

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack();
  const token = await tokenFor(stack.dir, 'runner', 'read,run');
  runner = await connectHttp((await startServe(stack)).url, token);
});

/** Starts a payment whose child checks the risk, and gives a function that lets the check answer. */
async function paymentAfterCheck(id: string, review: object) {
  const answer = gate();
  stack.receiver.on(`/${id}/risk`, () => answer.opened);
  const child = stack.flow(`${id}-check`, { steps: [post('risk', `/${id}/risk`)] });
  const steps = [
    { id: 'check', workflow: child, continueOnError: true },
    { id: 'review', if: "steps.check.status == 'COMPLETED'", ...review },
    post('pay', `/${id}/pay`),
  ];
  await runner.start(stack.flow(id, { steps }), undefined, { executionId: id });
  await until(() => bodies(`/${id}/risk`).length > 0);
  return answer.open;
}

test('a run token cannot stop the risk check that leads to an approval, whatever the files say by now', async () => {
  const answerCheck = await paymentAfterCheck('guarded', { approval: {} });
  stack.flow('guarded', { steps: [post('pay', '/guarded/pay')] });
  for (const mode of ['cancel', 'terminate'])
    expect(await runner.refusal(STOP, { executionId: 'guarded/check', mode })).toMatch(/^FORBIDDEN.*"approve"/);
  answerCheck();
  await waitingAt('guarded', 'review');
  expect((await runner.call(STOP, { executionId: 'guarded', mode: 'terminate' })).status).toBe('TERMINATED');
  expect(bodies('/guarded/pay')).toEqual([]);
});

test('it can stop the child of a flow that never asks', async () => {
  await paymentAfterCheck('open', { set: {} });
  await runner.call(STOP, { executionId: 'open/check', mode: 'terminate' });
  expect((await runner.finish('open')).status).toBe('COMPLETED');
  expect(bodies('/open/pay')).toHaveLength(1);
});

test('it can retry the failed step, but not repeat approved work', async () => {
  const mend = broken('/mail');
  const steps = [{ id: 'review', approval: {} }, post('pay', '/pay'), post('mail', '/mail')];
  const executionId = await runner.start(stack.flow('mails', { steps }));
  await approve(executionId, 'review');
  const [offer] = (await runner.finish(executionId)).diagnosis.nextActions;
  mend();
  expect(await runner.refusal(offer.tool, { ...offer.arguments, fromStep: 2 })).toMatch(/^FORBIDDEN.*"approve"/);
  await runner.call(offer.tool, offer.arguments);
  expect((await runner.finish(executionId)).status).toBe('COMPLETED');
  expect(bodies('/pay')).toHaveLength(1);
});

test('it is not offered a retry that it may not make', async () => {
  broken('/ship');
  const { uses, with: given } = post('refund', '/refund');
  const steps = [
    { id: 'review', approval: {} },
    post('pay', '/charge', { undo: { uses, with: given } }),
    post('ship', '/ship'),
  ];
  const executionId = await runner.start(stack.flow('ships', { steps }));
  await approve(executionId, 'review');
  const { nextActions, evidence } = (await runner.finish(executionId)).diagnosis;
  expect(nextActions.map(({ tool }) => tool)).toEqual(['workflow_execution_get_step']);
  expect(evidence).toContain('workflow_execution_retry is not offered: it needs the scope "approve".');
});

test('it cannot keep a risk check that was made for another amount', async () => {
  const mend = broken('/kept/pay');
  const paying = (amount: number) => ({
    steps: [
      { id: 'amount', set: amount },
      post('check', '/kept/risk', {}, { amount: '${{ steps.amount.output }}' }),
      { id: 'review', if: 'steps.check.output.body.isRisky', approval: {} },
      post('pay', '/kept/pay', {}, { amount: '${{ steps.amount.output }}' }),
    ],
  });
  stack.receiver.on('/kept/risk', ({ body }) => ({ body: { isRisky: body.amount > 100 } }));
  const { executionId } = await runner.run(stack.flow('kept', paying(10)));
  mend();
  stack.flow('kept', paying(9999));
  const request = { executionId, useLatestDefinition: true, keep: ['check'] };
  expect(await runner.refusal('workflow_execution_retry', request)).toMatch(/^FORBIDDEN.*"approve"/);
});

test('to repeat a payment that timed out asks for its approval again', async () => {
  stack.receiver.on('/doubt/pay', () => new Promise(() => {}));
  const steps = [
    { id: 'review', approval: {} },
    post('pay', '/doubt/pay', { timeout: '500ms', retry: { attempts: 1 } }),
  ];
  const executionId = await runner.start(stack.flow('doubt', { steps }));
  await approve(executionId, 'review');
  await runner.finish(executionId);
  const sent = bodies('/doubt/pay').length;
  await runner.call('workflow_execution_retry', { executionId, repeat: ['pay'] });
  await waitingAt(executionId, 'review');
  expect(bodies('/doubt/pay')).toHaveLength(sent);
});
