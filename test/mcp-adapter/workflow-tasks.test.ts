import { startStockServer } from '../support/stock-server.js';
import { until } from '../support/until.js';
import { COMPLETE, payload, scheduleActivity, startByHand } from '../support/by-hand.js';
import { observe, type Foreign } from '../support/foreign.js';

const SETTINGS = [
  'limit.historyCount.error=40',
  'limit.numPendingActivities.error=2',
  'frontend.WorkflowPauseEnabled=true',
  'frontend.activityAPIsEnabled=true',
  'system.numConsecutiveWorkflowTaskProblemsToTriggerSearchAttribute=2',
];

let f: Foreign;
beforeAll(async () => void (f = await observe(await startStockServer(SETTINGS))));

const request = (workflowId: string) => ({ namespace: f.namespace, execution: { workflowId } });

test.concurrent('a task that Temporal drops for an unhandled signal is no fault', async () => {
  const run = await startByHand(f, 'unhandled');
  const token = await run.take();
  expect((await f.diagnosed(run.id, 'PROGRESSING')).summary).toBe('A worker is running the workflow code.');
  await f.handle(run.id).signal('late');
  await expect(run.answer(token, [COMPLETE])).rejects.toThrow('UnhandledCommand');
  expect((await f.events(run.id)).some((event) => event.workflowTaskFailedEventAttributes?.cause === 1)).toBe(true);
  expect(await f.mcp.status(run.id)).toBe('RUNNING');
});

test.concurrent('a sticky task that times out in its queue is no fault', async () => {
  const run = await startByHand(f, 'sticky');
  const workerTaskQueue = { name: 'sticky-queue', kind: 2, normalName: run.id };
  await run.step([], { stickyAttributes: { workerTaskQueue, scheduleToStartTimeout: { seconds: 1 } } });
  // Temporal uses a sticky queue only if it was polled a moment ago.
  const poll = { namespace: f.namespace, taskQueue: workerTaskQueue };
  await f.client.withDeadline(Date.now() + 3000, () => f.service.pollWorkflowTaskQueue(poll)).catch(String);
  await f.handle(run.id).signal('wake');
  await until(async () =>
    (await f.events(run.id)).some((e) => e.workflowTaskTimedOutEventAttributes?.timeoutType === 2),
  );
  expect(await f.mcp.status(run.id)).toBe('RUNNING');
});

test.concurrent('a worker that takes a task and never answers is WORKER_LOST, until another does', async () => {
  const run = await startByHand(f, 'lost', { workflowTaskTimeout: '5s' });
  await run.take();
  expect((await f.diagnosed(run.id, 'WORKER_LOST')).status).toBe('RETRYING_AFTER_ERROR');
  await until(() => run.step());
  expect(await f.mcp.status(run.id)).toBe('RUNNING');
});

test.concurrent('a dead worker that Temporal still lists is NO_WORKER', async () => {
  const run = await startByHand(f, 'dead');
  await run.step();
  expect((await f.diagnosed(run.id, 'WAITING_FOR_INPUT')).evidence).toContain('No worker answered in time');
  await f.handle(run.id).signal('wake');
  expect((await f.diagnosed(run.id, 'NO_WORKER')).evidence).toContain('a dead worker stays listed');
});

test.concurrent('an activity behind a full worker is QUEUED', async () => {
  const busy = await startByHand(f, 'busy');
  await busy.step([scheduleActivity(busy.id)]);
  await busy.takeActivity();
  const run = await startByHand(f, 'behind');
  await run.step([scheduleActivity(busy.id)]);
  expect(await f.diagnosed(run.id, 'QUEUED')).toMatchObject({ status: 'RUNNING', pending: true });
});

test.concurrent('a paused run is PAUSED, and is listed as open', async () => {
  const run = await startByHand(f, 'paused');
  await run.step();
  const pause = { namespace: f.namespace, workflowId: run.id, requestId: 'once', reason: 'audit' };
  await f.service.pauseWorkflowExecution(pause);
  expect((await f.diagnosed(run.id, 'PAUSED')).status).toBe('RUNNING');
  await until(async () => (await f.client.workflow.count(`ExecutionStatus = 'Paused'`)).count === 1);
  const { executions } = await f.mcp.call('workflow_execution_list', { workflowId: run.id, status: 'RUNNING' });
  expect(executions).toHaveLength(1);
  await f.service.unpauseWorkflowExecution(pause);
  await run.step();
  await f.diagnosed(run.id, 'WAITING_FOR_INPUT');
});

test.concurrent('a paused activity is PAUSED', async () => {
  const run = await startByHand(f, 'paused-activity');
  await run.step([scheduleActivity(run.id)]);
  await f.service.pauseActivity({ ...request(run.id), id: '1' });
  const found = await f.diagnosed(run.id, 'PAUSED');
  expect(found.summary).toMatch(/^Step 1 "work" is paused/);
  expect(found.nextActions).toMatchObject([{ risk: 'needs_decision', reason: expect.stringContaining('runs again') }]);
});

test.concurrent('too many pending activities are COMMAND_REJECTED, with the setting to raise', async () => {
  const run = await startByHand(f, 'too-many');
  await run.step(['1', '2', '3'].map((activityId) => scheduleActivity(run.id, [], activityId))).catch(String);
  const { summary } = await f.diagnosed(run.id, 'COMMAND_REJECTED');
  expect(summary).toContain('Raise limit.numPendingActivities.error');
  expect(summary).not.toContain('deployed');
});

test.concurrent('a terminated run says which of its activities may have had an effect, those first', async () => {
  const [taken, queued] = await Promise.all([startByHand(f, 'cut-short'), startByHand(f, 'never-taken')]);
  await taken.step([scheduleActivity('nobody', [], '1'), scheduleActivity(taken.id, [], '2')]);
  await taken.takeActivity();
  await queued.step([scheduleActivity(queued.id)]);
  await Promise.all([taken, queued].map(({ id }) => f.handle(id).terminate()));

  const found = await f.diagnosed(taken.id, 'TERMINATED');
  expect(found.step.ordinal).toBe(2);
  expect(found.evidence).toMatch(/^Step 2 "work" was running on the worker by-hand .* may have had its effect/);
  expect((await f.mcp.steps(taken.id)).map(({ openAttempt }) => openAttempt.worker)).toEqual([null, 'by-hand']);
  const { evidence } = await f.diagnosed(queued.id, 'TERMINATED');
  expect(evidence).toContain('no worker had taken it, so it had no effect');
  expect(evidence).not.toContain('may have');
});

test.concurrent('a run that Temporal terminates for its length is HISTORY_LIMIT', async () => {
  const run = await startByHand(f, 'long');
  for (let sent = 0; sent < 45; sent++) await f.handle(run.id).signal('more').catch(String);
  const found = await f.diagnosed(run.id, 'HISTORY_LIMIT');
  expect(found).toMatchObject({ status: 'TERMINATED', summary: expect.stringContaining('history count exceeds') });
});

test.concurrent('a run that Temporal ends for a payload over its limit is PAYLOAD_TOO_LARGE', async () => {
  const run = await startByHand(f, 'large');
  await run.step([scheduleActivity(run.id, [payload('binary/plain', Buffer.alloc(2_500_000))])]).catch(String);
  await f.diagnosed(run.id, 'PAYLOAD_TOO_LARGE');
});

test.concurrent('an activity whose result is over the limit fails its run as PAYLOAD_TOO_LARGE', async () => {
  const run = await startByHand(f, 'large-result');
  await run.step([scheduleActivity(run.id)]);
  const result = { payloads: [payload('binary/plain', Buffer.alloc(2_500_000))] };
  await f.service.respondActivityTaskCompleted({ namespace: f.namespace, taskToken: await run.takeActivity(), result });
  const failure = (await f.events(run.id)).find((event) => event.activityTaskFailedEventAttributes)!
    .activityTaskFailedEventAttributes!.failure;
  await run.step([{ commandType: 5, failWorkflowExecutionCommandAttributes: { failure } }]);
  expect((await f.diagnosed(run.id, 'PAYLOAD_TOO_LARGE')).status).toBe('FAILED');
});

test.concurrent('payloads and failures that cannot be decoded fail no call', async () => {
  const run = await startByHand(f, 'opaque');
  const payloads = [
    payload('binary/protobuf', '\b\u0001'),
    payload('json/protobuf', '{"id":1}'),
    payload('binary/null'),
    payload('json/plain', '{"cut'),
    payload('json/plain'),
    payload('binary/zlib', 'xyz'),
    {},
  ];
  await run.step([scheduleActivity(run.id, payloads)]);
  const failure = { message: 'Encoded failure', encodedAttributes: payload('binary/encrypted', 'sealed') };
  await f.handle(run.id).signal('wake');
  await run.step([{ commandType: 5, failWorkflowExecutionCommandAttributes: { failure } }]);

  expect((await f.mcp.steps(run.id))[0].processData).toEqual([
    { $encoded: 'binary/protobuf', bytes: 2 },
    { id: 1 },
    null,
    { $encoded: 'json/plain', bytes: 5 },
    { $encoded: 'json/plain', bytes: 0 },
    { $encoded: 'binary/zlib', bytes: 3 },
    { $encoded: 'unknown', bytes: 0 },
  ]);
  await f.mcp.call('workflow_execution_get_step', { executionId: run.id, ordinal: 1 });
  const found = await f.diagnosed(run.id, 'WORKFLOW_FAILED');
  expect(found.summary).toContain('this process has no key');
  expect(found.evidence).toContain('TEMPORAL_CODEC_ENDPOINT');
});

test.concurrent('an "Encoded failure" that no codec hides is quoted by its real message', async () => {
  const run = await startByHand(f, 'encoded');
  const failure = { message: 'Encoded failure', encodedAttributes: payload('json/plain', '{"message":"bad IBAN"}') };
  await run.step([{ commandType: 5, failWorkflowExecutionCommandAttributes: { failure } }]);
  expect((await f.diagnosed(run.id, 'WORKFLOW_FAILED')).summary).toBe('The workflow failed: "bad IBAN".');
});

test.concurrent('events that are sent before they are stored do not hide those that take their ids', async () => {
  const run = await startByHand(f, 'transient');
  const failure = { message: 'boom' };
  await f.service.respondWorkflowTaskFailed({
    namespace: f.namespace,
    taskToken: await run.take(),
    cause: 14,
    failure,
  });
  const events = await f.events(run.id);
  const { historyLength } = await f.handle(run.id).describe();
  expect(events.map(({ taskId }) => Number(taskId) > 0)).toEqual([...Array(historyLength).fill(true), false]);

  await f.diagnosed(run.id, 'WORKFLOW_CODE_FAILING');
  await f.handle(run.id).signal('usurper');
  expect(await f.mcp.steps(run.id)).toMatchObject([{ stepName: 'usurper', eventId: historyLength + 1 }]);
});

test('health finds a failing workflow task behind 310 newer runs, and examines them all', async () => {
  const run = await startByHand(f, 'buried');
  for (let attempt = 1; attempt <= 3; attempt++) {
    const failed = { namespace: f.namespace, taskToken: await run.take(), cause: 14, failure: { message: 'buried' } };
    await f.service.respondWorkflowTaskFailed(failed).catch(String);
    if (attempt === 2) await f.handle(run.id).signal('again');
  }
  await until(async () => {
    const { workflowExecutionInfo: info } = await f.service.describeWorkflowExecution(request(run.id));
    return info!.searchAttributes?.indexedFields?.TemporalReportedProblems;
  });
  for (let batch = 0; batch < 31; batch++)
    await Promise.all(Array.from({ length: 10 }, () => f.start('later', [], { startDelay: '1h' })));
  await until(async () => (await f.client.workflow.count(`WorkflowType = 'later'`)).count === 310);

  const pages = [await f.mcp.call('workflow_health')];
  while (pages.at(-1).cursor) pages.push(await f.mcp.call('workflow_health', { cursor: pages.at(-1).cursor }));
  const buried = pages.flatMap(({ groups }) => groups).filter(({ summary }) => summary.includes('"buried"'));
  expect(buried).toMatchObject([{ executionIds: [run.id] }]);
  expect(pages.at(-1).counts.RUNNING).toBeGreaterThanOrEqual(310);
  expect(pages.reduce((sum, { examined }) => sum + examined, 0)).toBeGreaterThan(310);
  expect(pages.at(-1)).toMatchObject({ remaining: 0, healthy: false });
});
