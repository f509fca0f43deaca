/** Each hazard of a plan, judged by what a receiver saw. */
import { observe, type Foreign } from '../../support/foreign.js';
import { gate } from '../../support/receiver.js';
import { post, startStack, type Stack } from '../../support/stack.js';
import { useStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';
import { startPlainWorker } from './support.js';

const RETRY = 'workflow_execution_retry';
const EFFECTS = 'greet reserve release pay invoice debit credit undebit uncredit deposit'.split(' ');

let stack: Stack;
let f: Foreign;

beforeAll(useStockServer);
beforeAll(async () => {
  stack = await startStack({ settings: { http: { allow: ['127.0.0.1'] } } });
  [f] = await Promise.all([observe(stack.env), startPlainWorker(stack, ['orders'])]);
});

/** The ledger of one execution's service. An effect that is `down` answers 404, once `held` lets it. */
function serviceOf(id: string, ...down: string[]) {
  const service = {
    ledger: [] as string[],
    down,
    held: undefined as Promise<void> | undefined,
    start: (type: string, ...args: unknown[]) => f.start(type, args, { workflowId: id, taskQueue: 'orders' }),
    isPaying: () => until(() => stack.receiver.callsTo(`/${id}/pay`).length > 0),
    async fails(type: string, ...args: unknown[]) {
      await stack.mcp.finish(await service.start(type, ...args));
      service.down = [];
    },
  };
  for (const effect of EFFECTS)
    stack.receiver.on(`/${id}/${effect}`, async () => {
      if (effect === 'pay') await service.held;
      if (service.down.includes(effect)) return { status: 404 };
      service.ledger.push(effect);
    });
  return service;
}

const offerOf = async (id: string, tool = RETRY) =>
  (await stack.mcp.diagnose(id)).nextActions.find((action) => action.tool === tool);

/** Checks that the offer, the dry run and the refusal agree on the hazards, and that none of them did anything. */
async function plannedWith(id: string, ledger: string[], codes: string[]) {
  const before = [...ledger];
  const offer = await offerOf(id);
  const plan = await stack.mcp.call(RETRY, { ...offer.arguments, dryRun: true });
  expect(plan.hazards.map(({ code }) => code)).toEqual(codes);
  expect(offer.risk).toBe('needs_decision');
  expect(offer.arguments.accept).toBeUndefined();
  const refusal = await stack.mcp.refusal(RETRY, offer.arguments);
  for (const text of [offer.reason, refusal]) expect(text).toContain(plan.hazards[0].message);
  expect((await stack.mcp.call('workflow_status', { executionId: id })).run_id).toBe(offer.arguments.runId);
  expect(ledger).toEqual(before);
  return { plan, args: offer.arguments };
}

/** Makes the call, and checks that its dry run named each finished write that the ledger then saw again. */
async function retried(ledger: string[], args) {
  const plan = await stack.mcp.call(RETRY, { ...args, dryRun: true });
  const named = await Promise.all(
    plan.repeated_steps.map(async ({ executionId, ordinal }) => {
      const step = JSON.stringify((await stack.mcp.steps(executionId))[ordinal - 1]);
      return EFFECTS.find((effect) => step.includes(`"${effect}"`));
    }),
  );
  const before = [...ledger];
  await stack.mcp.call(RETRY, args);
  const { status } = await stack.mcp.finish(args.executionId);
  expect(named).toEqual(expect.arrayContaining(ledger.slice(before.length).filter((each) => before.includes(each))));
  return status;
}

test('a parent is not retried unasked over what its failed child had finished', async () => {
  const s = serviceOf('parent', 'pay');
  await s.fails('delegates', 'ordersOnce');
  const { plan, args } = await plannedWith('parent', s.ledger, ['repeats_finished_work']);
  expect(plan).toMatchObject({
    repeated_steps: [{ executionId: 'parent/child', ordinal: 1 }],
    repeated_count: 1,
    kept_count: 1,
  });
  expect(await stack.mcp.refusal(RETRY, { ...args, fromStep: 2, accept: ['superseded'] })).toContain('parent/child');

  expect(await retried(s.ledger, { ...args, accept: ['repeats_finished_work'] })).toBe('COMPLETED');
  expect(s.ledger).toEqual(['greet', 'reserve', 'reserve', 'pay']);
});

test('a step that finished beside the failed one is a hazard, unless fromStep names it', async () => {
  const s = serviceOf('beside', 'pay');
  s.held = until(() => s.ledger.includes('reserve')).then(() =>
    until(async () => (await stack.mcp.steps('beside'))[0].status === 'COMPLETED').then(() => {}),
  );
  await s.fails('paysSideBySide');
  const { args } = await plannedWith('beside', s.ledger, ['repeats_finished_work']);
  expect(await retried(s.ledger, { ...args, fromStep: 1 })).toBe('COMPLETED');
  expect(s.ledger.toSorted()).toEqual(['pay', 'reserve', 'reserve']);
});

test('a child is not retried unasked once its parent has paid another way', async () => {
  const s = serviceOf('fallback', 'pay');
  await s.fails('fallsBack');
  const { plan } = await plannedWith('fallback/child', s.ledger, ['parent_went_on']);
  expect(plan.hazards[0].message).toMatch(/"fallback", an ancestor of this child, went on to step 3/);
  expect(s.ledger).toEqual(['greet', 'reserve', 'invoice']);
});

test('so is a YAML child, but not one whose parent only failed with it', async () => {
  for (const [id, more, codes] of [
    ['yamlback', { continueOnError: true }, ['parent_went_on']],
    ['yamlfails', {}, []],
  ] as const) {
    const s = serviceOf(id, 'pay');
    const child = stack.flow(`${id}-child`, { steps: [post('pay', `/${id}/pay`)] });
    const steps = [{ id: 'card', workflow: child, ...more }, post('invoice', `/${id}/invoice`)];
    await stack.mcp.run(stack.flow(id, { steps }), undefined, { executionId: id });
    s.down = [];
    if (codes.length > 0) await plannedWith(`${id}/card`, s.ledger, [...codes]);
    else expect(await retried(s.ledger, { executionId: `${id}/card` })).toBe('COMPLETED');
    expect(s.ledger).toEqual(codes.length > 0 ? ['invoice'] : ['pay']);
  }
});

test('a saga in which a compensation failed is not run again unasked', async () => {
  const s = serviceOf('saga', 'pay', 'uncredit');
  await s.fails('transfers');
  const { plan, args } = await plannedWith('saga', s.ledger, ['cleanup_failed']);
  expect(plan.hazards[0].message).toContain('step 4');
  expect(await retried(s.ledger, { ...args, accept: ['cleanup_failed'] })).toBe('COMPLETED');
  expect(s.ledger).toEqual(['debit', 'credit', 'undebit', 'debit', 'credit', 'pay']);
});

test('nor is one whose cleanup no failed step began', async () => {
  const s = serviceOf('limit', 'uncredit');
  await s.fails('thinksBetter');
  await plannedWith('limit', s.ledger, ['cleanup_failed']);
  expect(s.ledger).toEqual(['credit', 'release']);
});

test('a batch gives each saga its offered step, and skips the one with a hazard', async () => {
  const [clean, broken] = [serviceOf('clean', 'pay'), serviceOf('broken', 'pay', 'uncredit')];
  await Promise.all([clean.fails('transfers'), broken.fails('transfers')]);
  const order = { action: 'retry', executionIds: ['clean', 'broken'], asOffered: true };
  expect(await stack.mcp.call('workflow_batch', order)).toMatchObject({ done: 0, hazards: { cleanup_failed: 1 } });
  expect(await stack.mcp.call('workflow_batch', { ...order, atMost: 2 })).toMatchObject({ done: 1, skipped: 1 });
  expect((await stack.mcp.finish('clean')).status).toBe('COMPLETED');
  expect(clean.ledger).toEqual(['debit', 'credit', 'uncredit', 'undebit', 'debit', 'credit', 'pay']);
  expect(broken.ledger).toEqual(['debit', 'credit', 'undebit']);
});

test('a batch does not drop a deposit that came by signal, and reapplySignals keeps it', async () => {
  const s = serviceOf('deposit', 'pay');
  const paying = gate();
  s.held = paying.opened;
  await s.start('takesDeposits');
  await s.isPaying();
  await f.handle('deposit').signal('deposit');
  paying.open();
  await stack.mcp.finish('deposit');
  s.down = [];

  const order = { action: 'retry', executionIds: ['deposit'] };
  expect((await stack.mcp.call('workflow_batch', order)).hazards).toEqual({ drops_messages: 1 });
  expect(await stack.mcp.call('workflow_batch', { ...order, atMost: 1 })).toMatchObject({ done: 0, skipped: 1 });
  const { args } = await plannedWith('deposit', s.ledger, ['drops_messages']);
  expect(await retried(s.ledger, { ...args, reapplySignals: true })).toBe('COMPLETED');
  expect(s.ledger).toEqual(['pay', 'deposit']);
});

test('a call with one attempt that was cut off is not repeated unasked, by a reset or by a retry', async () => {
  const s = serviceOf('cut');
  const paying = gate();
  s.held = paying.opened;
  await s.start('ordersOnce');
  await s.isPaying();
  const reset = { executionId: 'cut', action: 'reset', step: 2 };
  expect(await stack.mcp.refusal('workflow_execution_repair', reset)).toContain('outcome_unknown');
  const preview = await stack.mcp.call('workflow_batch', { action: 'reset', executionIds: ['cut'] });
  expect(preview.examples[0].reason).toMatch(/left as it is.*no step is at fault/);

  await f.handle('cut').terminate();
  const ofRetry = await stack.mcp.call('workflow_batch', { action: 'retry', executionIds: ['cut'] });
  expect(ofRetry.hazards).toEqual({ outcome_unknown: 1 });
  paying.open();
  await until(() => s.ledger.includes('pay'));
  await plannedWith('cut', s.ledger, ['outcome_unknown']);
  const { stdout } = await stack.cli('diagnose', 'cut');
  expect(stdout).toContain('add --accept outcome_unknown.');
  expect((await stack.cli('retry', 'cut')).stderr).toContain('give --accept outcome_unknown.');
  expect((await stack.cli('retry', 'cut', '--accept', 'outcome_unknown')).code).toBe(0);
  await stack.mcp.finish('cut');
  expect(s.ledger).toEqual(['reserve', 'pay', 'pay']);
});

test('a run is not taken up unasked after a newer one of its key', async () => {
  const s = serviceOf('price', 'pay');
  const concurrency = { limit: 1, onFull: 'replace' };
  stack.flow('price', { concurrency, steps: [post('pay', '/price/pay')] });
  await stack.mcp.run('price', undefined, { executionId: 'older' });
  await stack.mcp.run('price', undefined, { executionId: 'newer' });
  s.down = [];
  const { plan } = await plannedWith('older', s.ledger, ['superseded']);
  expect(plan.hazards[0].message).toContain('"newer"');
  expect(await retried(s.ledger, { executionId: 'newer' })).toBe('COMPLETED');
  expect(s.ledger).toEqual(['pay']);
});

test('a retry that failed as before is not offered first again, and a stale one is refused', async () => {
  const s = serviceOf('again', 'pay');
  stack.flow('again', { steps: [post('reserve', '/again/reserve'), post('pay', '/again/pay')] });
  await stack.mcp.run('again', undefined, { executionId: 'again' });
  const [first] = (await stack.mcp.diagnose('again')).nextActions;
  expect(first).toMatchObject({ tool: RETRY, risk: 'repeats_work', reason: expect.stringContaining('step 2 "pay"') });
  expect(await retried(s.ledger, first.arguments)).toBe('FAILED');
  expect((await stack.mcp.diagnose('again')).nextActions.map(({ tool }) => tool)).toEqual([
    'workflow_execution_get_step',
    RETRY,
  ]);

  s.down = [];
  const fromStart = { ...(await offerOf('again')).arguments, fromStep: 1 };
  expect(await stack.mcp.refusal(RETRY, first.arguments)).toContain('has been retried, reset or started anew');
  expect(await retried(s.ledger, fromStart)).toBe('COMPLETED');
  expect(await stack.mcp.refusal(RETRY, fromStart)).toContain('has been retried, reset or started anew');
  expect(s.ledger).toEqual(['reserve', 'reserve', 'pay']);
});

test('a stale stop or repair spares a newer run, and continue-as-new does not make one stale', async () => {
  const stop = (runId) => ({ executionId: 'stale', mode: 'terminate', runId });
  const options = { workflowId: 'stale', taskQueue: 'orders' };
  const { firstExecutionRunId: seen } = await f.client.workflow.start('continues', options);
  await until(async () => (await stack.mcp.steps('stale')).length > 0);
  const { run_id: continued } = await stack.mcp.call('workflow_status', { executionId: 'stale' });
  expect(continued).not.toBe(seen);
  const reset = { executionId: 'stale', action: 'reset', step: 1, runId: seen };
  await stack.mcp.call('workflow_execution_repair', reset);

  expect(await stack.mcp.refusal('workflow_execution_repair', reset)).toContain('has been retried, reset');
  for (const runId of [seen, continued])
    expect(await stack.mcp.refusal('workflow_execution_stop', stop(runId))).toContain('has been retried, reset');
  const { run_id: now, status } = await stack.mcp.call('workflow_status', { executionId: 'stale' });
  expect(status).toBe('RUNNING');
  expect((await stack.mcp.call('workflow_execution_stop', stop(now))).status).toBe('TERMINATED');
});
