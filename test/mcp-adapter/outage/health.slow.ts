/**
 * Health over hundreds of runs.
 *
 * @alone
 */
import { mapLimited } from '../../../core/map-limited.js';
import { BIN, launch } from '../../support/processes.js';
import { post } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { LONG_MS, startOutage, wholeBatch, wholeHealth, type Outage } from './support.js';

let outage: Outage;
beforeAll(async () => void (outage = await startOutage()), LONG_MS);

const health = (workflowIdentifier: string) => outage.mcp.call('workflow_health', { workflowIdentifier });
const idsIn = (replies) => replies.flatMap(({ groups }) => groups.flatMap(({ executionIds }) => executionIds)).sort();
const range = (length: number) => Array.from({ length }, (_, n) => n);

test('an activity that polls with benign failures is no fault, and keeps its status', async () => {
  const id = await outage.plain.start('polls');
  await until(async () => (await outage.mcp.status(id)) === 'RETRYING_AFTER_ERROR');
  await outage.listed(`WorkflowType = 'polls'`, 1);
  expect(await health('polls')).toMatchObject({ healthy: true, groups: [], counts: { RETRYING_AFTER_ERROR: 1 } });
  expect((await outage.cli('health', '--check')).code).toBe(0);
});

describe('three old retrying runs under 310 newer open ones', () => {
  async function bury(type: string, startFaulty: () => Promise<string>, startHealthy: () => Promise<string>) {
    const faulty = await Promise.all(range(3).map(startFaulty));
    for (const id of faulty) await outage.plain.diagnosed(id, 'STEP_RETRYING');
    await mapLimited(range(310), async () => {
      const handle = outage.plain.handle(await startHealthy());
      await until(async () => (await handle.describe()).historyLength > 3);
    });
    await outage.listed(`WorkflowType = '${type}'`, 313);
    const replies = await wholeHealth(outage.mcp, { workflowIdentifier: type });
    expect(idsIn(replies)).toEqual(faulty.sort());
    expect(replies.at(-1)).toMatchObject({
      healthy: false,
      faults: 3,
      counts: { RUNNING: 310, RETRYING_AFTER_ERROR: 3 },
    });
    return faulty;
  }

  test(
    'are found in a plain workflow, though no healthy run of its type has a local activity',
    async () => {
      const branches = ['activity', 'activity', 'local'];
      const start = (branch?: string) => outage.plain.start('branches', [branch]);
      await bury(
        'branches',
        () => start(branches.pop()),
        () => start('idle'),
      );
    },
    LONG_MS,
  );

  test(
    'are found in a YAML flow, by a cursor too, and retry_now gets them moving',
    async () => {
      const { mcp, receiver } = outage;
      receiver.on('/book', () => ({ status: 503 }));
      outage.flow('books', {
        inputs: { books: { type: 'boolean' } },
        steps: [
          post('book', '/book', { if: '${{ inputs.books }}', retry: { attempts: 3, delay: '1h' } }),
          { id: 'go', wait: { signal: 'go' } },
        ],
      });
      const start = (books: boolean) => () => mcp.start('books', { books });
      const faulty = await bury('books', start(true), start(false));

      const pages = await wholeHealth(mcp, { workflowIdentifier: 'books', limit: 50 });
      expect(pages[0]).toMatchObject({ healthy: false, remaining: 313 - pages[0].examined });
      expect(pages.reduce((sum, { examined }) => sum + examined, 0)).toBe(313);
      expect(idsIn(pages)).toEqual(faulty);

      const [{ arguments: args }] = (await health('books')).groups[0].nextActions;
      expect(args).toMatchObject({ action: 'retry_now', atMost: 3 });
      expect(await wholeBatch(mcp, args)).toBe(3);
      for (const id of faulty)
        await outage.plain.diagnosed(id, 'STEP_RETRYING', ({ diagnosis }) => /attempt 3/.test(diagnosis.summary));
      expect(await wholeBatch(mcp, args)).toBe(0);
      expect(receiver.callsTo('/book')).toHaveLength(6);
    },
    LONG_MS,
  );
});

describe('after 40 runs fail', () => {
  let service: ReturnType<Outage['service']>;
  let ids: string[];
  beforeAll(async () => {
    service = outage.service('forty');
    ids = await service.fail('yaml', 40, 503);
  });

  test('the groupId of any part of a scan reaches them all', async () => {
    const pages = await wholeHealth(outage.mcp, { workflowIdentifier: 'forty', limit: 15 });
    const { arguments: args, risk } = pages.findLast(({ groups }) => groups.length > 0).groups[0].nextActions[0];
    expect([pages.length > 1, risk, args.atMost]).toEqual([true, 'none', undefined]);
    expect(await outage.mcp.call('workflow_batch', args)).toMatchObject({ matched: 40, done: 0 });
  });

  test('`steptrail batch` asks first, and once they are retried the counts agree with the list', async () => {
    const { counts, groups } = await health('forty');
    expect(counts).toMatchObject({ FAILED: 40, COMPLETED: 0 });
    service.mend();
    async function answering(answer: string) {
      const command = '"$NODE" "$BIN" batch retry --group="$GROUP"';
      const env = { ...outage.env, NODE: process.execPath, BIN, GROUP: groups[0].groupId };
      // `script` gives it a terminal.
      const running = launch('script', ['-qec', command, '/dev/null'], { env, cwd: outage.dir });
      await running.waitFor(/retry 40 execution\(s\)\? \[y\/N\]/);
      running.child.stdin.write(`${answer}\n`);
      return running.exited;
    }
    expect(await answering('n')).toBe(1);
    expect(service.paid).toEqual([]);
    expect(await answering('y')).toBe(0);
    await service.completed(40);
    expect(service.paid.sort()).toEqual(ids.sort());

    const listed = async (status: string) =>
      (await outage.mcp.call('workflow_execution_list', { workflowId: 'forty', status, limit: 100 })).executions.length;
    expect([await listed('FAILED'), await listed('COMPLETED')]).toEqual([0, 40]);
    expect(await health('forty')).toMatchObject({ healthy: true, counts: { FAILED: 0, COMPLETED: 40 } });
  });
});

describe('schedules', () => {
  const manage = (action: string, scheduleId: string, more = {}) =>
    outage.mcp.raw('workflow_schedule_manage', { action, scheduleId, ...more });
  const groupOf = (type: string, code: string) =>
    until(async () => (await health(type)).groups.find((group) => group.code === code));

  test('one whose last runs failed is SCHEDULE_FAILING, until it is paused', async () => {
    outage.flow('nightly', { steps: [{ id: 'no', fail: 'The report is empty.' }] });
    await manage('set', 'nightly', { workflowIdentifier: 'nightly', every: '2s' });
    expect(await groupOf('nightly', 'SCHEDULE_FAILING')).toMatchObject({
      scheduleId: 'nightly',
      summary: expect.stringContaining('The report is empty.'),
    });
    await manage('pause', 'nightly');
    expect((await health('nightly')).groups.map(({ code }) => code)).not.toContain('SCHEDULE_FAILING');
  });

  test('a cron that fails every time is SCHEDULE_FAILING, and counts once', async () => {
    const id = await outage.plain.start('fails', [], { cronSchedule: '@every 3s' });
    expect(await groupOf('fails', 'SCHEDULE_FAILING')).toMatchObject({ count: 1, executionIds: [id] });
    const { counts } = await health('fails');
    expect(Object.values<number>(counts).reduce((sum, each) => sum + each)).toBe(1);
    await outage.plain.handle(id).terminate();
  });

  test('one that skips behind an open run is SCHEDULE_BLOCKED, and its text shows the skips and the pause note', async () => {
    outage.flow('slow', { steps: [{ id: 'go', wait: { signal: 'go' } }] });
    await manage('set', 'slow', { workflowIdentifier: 'slow', every: '1s' });
    const { summary, executionIds } = await groupOf('slow', 'SCHEDULE_BLOCKED');
    expect(summary).toMatch(/has skipped \d+ times behind the run "slow-/);
    expect(await outage.mcp.status(executionIds[0])).toBe('RUNNING');
    await outage.plain.client.schedule.getHandle('slow').pause('Until the audit is over');
    const { content } = await outage.mcp.raw('workflow_schedule_list', { workflowIdentifier: 'slow' });
    expect(content[0].text).toMatch(/note: Until the audit is over\n {2}skipped \d+ time/);
  });

  test('a backfill under buffer_all is no fault', async () => {
    outage.flow('refill', { steps: [{ id: 'go', wait: { signal: 'go' } }] });
    await manage('set', 'refill', { workflowIdentifier: 'refill', cron: '@yearly', overlap: 'buffer_all' });
    await manage('backfill', 'refill', { from: '2015-01-01', to: '2024-01-01' });
    for (const year of [2015, 2016, 2017, 2018]) {
      const executionId = `refill-${year}-01-01T00:00:00Z`;
      await until(() => outage.plain.handle(executionId).describe());
      await until(
        async () =>
          (await outage.mcp.call('workflow_schedule_list', { workflowIdentifier: 'refill' })).schedules.length > 0,
      );
      expect((await health('refill')).groups).toEqual([]);
      await outage.mcp.call('workflow_interact', { action: 'signal', executionId, name: 'go' });
    }
    await manage('delete', 'refill');
  });

  test('under buffer_all, runs that each outlast the interval are SCHEDULE_BLOCKED', async () => {
    outage.flow('lags', { steps: [{ id: 'nap', sleep: '3s' }] });
    await manage('set', 'lags', { workflowIdentifier: 'lags', every: '3s', overlap: 'buffer_all' });
    await manage('backfill', 'lags', { from: '2024-01-01T00:00:00Z', to: '2024-01-01T00:00:09Z' });
    expect((await groupOf('lags', 'SCHEDULE_BLOCKED')).summary).toMatch(/has \d+ runs waiting/);
    await manage('delete', 'lags');
  });

  test('one that no date matches is SCHEDULE_EXHAUSTED, and one that is only triggered by hand is not', async () => {
    const action = { type: 'startWorkflow', workflowType: 'leap', taskQueue: 'theirs' } as const;
    const { schedule } = outage.plain.client;
    await schedule.create({ scheduleId: 'by-hand', action, spec: {} });
    await schedule.create({ scheduleId: 'never', action, spec: { cronExpressions: ['0 0 30 2 *'] } });
    await until(
      async () =>
        (await outage.mcp.call('workflow_schedule_list', { workflowIdentifier: 'leap' })).schedules.length === 2,
    );
    expect((await health('leap')).groups).toMatchObject([{ code: 'SCHEDULE_EXHAUSTED', scheduleId: 'never' }]);
  });
});
