/**
 * How health goes through a namespace: what it samples, replays and ignores, and what it says that it did not see.
 */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { countingProxy } from '../../../bench/support/grpc-proxy.js';
import { mapLimited } from '../../../core/map-limited.js';
import { onCleanup } from '../../support/cleanup.js';
import { observe, type Foreign } from '../../support/foreign.js';
import { launch, ROOT } from '../../support/processes.js';
import { writeFiles } from '../../support/project.js';
import { makeNamespace } from '../../support/stack.js';
import { until } from '../../support/until.js';
import { wholeBatch, wholeHealth } from '../outage/support.js';

const LONG_MS = 300_000;
const range = (length: number) => Array.from({ length }, (_, n) => n);
const linesOf = (groups) => groups.map(({ code, workflowName, count }) => `${code} ${workflowName} ${count}`).sort();
const uncheckedOf = ({ unchecked }) => Object.fromEntries(unchecked.map((entry) => [entry.reason, entry]));

async function startWorker({ env }: Foreign, release: number) {
  const worker = launch(process.execPath, [`${ROOT}test/mcp-adapter/health/worker.js`, 'theirs', `${release}`], {
    env,
  });
  await worker.waitFor(/Worker ready/);
  return worker;
}

/** Starts runs, and waits until each has its last timer. */
function startAsleep(f: Foreign, count: number, type: string, args: unknown[] = [], options = {}) {
  return mapLimited(range(count), async () => {
    const id = await f.start(type, args, options);
    await until(async () => (await f.events(id)).at(-1)!.timerStartedEventAttributes);
    return id;
  });
}

const listed = (f: Foreign, count: number) =>
  until(async () => (await f.client.workflow.count()).count === count, LONG_MS);

test.concurrent(
  'a deploy that broke sleeping runs is found, a patch raises nothing, and a rollback ends it',
  async () => {
    const f = await observe((await makeNamespace()).env);
    const health = (args = {}) => f.mcp.call('workflow_health', args);
    const answered = (isDone = (reply) => Boolean(reply)) =>
      until(async () => {
        const reply = await health();
        return !uncheckedOf(reply).NO_WORKER_ANSWERED && isDone(reply) && reply;
      }, LONG_MS);
    const first = await startWorker(f, 1);
    const [large] = await startAsleep(f, 1, 'breaksOneBranch', [true]);
    await startAsleep(f, 6, 'breaksOneBranch', [false]);
    await startAsleep(f, 12, 'breaks');
    await startAsleep(f, 5, 'patches');
    await listed(f, 24);
    const before = await answered();
    expect(before).toMatchObject({ healthy: true, groups: [], warnings: [] });
    // Three of each type were replayed, and the one that went another way.
    expect(before.unchecked).toMatchObject([{ reason: 'NOT_REPLAYED', count: 24 - 3 * 3 - 1 }]);

    await first.kill();
    expect(uncheckedOf(await health({ workflowIdentifier: 'patches' })).NO_WORKER_ANSWERED).toMatchObject({
      workflowNames: ['patches'],
    });

    const second = await startWorker(f, 2);
    // These are in the new worker's memory, and come first in the list.
    await startAsleep(f, 4, 'breaks');
    await startAsleep(f, 2, 'patches');
    await listed(f, 30);
    const after = await answered();
    expect(linesOf(after.groups)).toEqual(['NONDETERMINISM breaks 12', 'NONDETERMINISM breaksOneBranch 1']);
    expect(after.healthy).toBe(false);
    expect(after.groups[1].executionIds).toEqual([large]);

    const { groupId } = after.groups[0];
    expect(await wholeBatch(f.mcp, { action: 'terminate', groupId, atMost: 12 })).toBe(12);

    await second.kill();
    await startWorker(f, 1);
    await answered(({ groups }) => !groups.some(({ workflowName }) => workflowName === 'breaksOneBranch'));
  },
  LONG_MS,
);

describe('in a namespace of over 500 open runs', () => {
  let f: Foreign;
  let faulty: string[];
  const RUNS = 3 + 20 + 5 + 20 + 480;
  beforeAll(async () => {
    f = await observe((await makeNamespace()).env);
    await startWorker(f, 1);
    faulty = await startAsleep(f, 2, 'backsOffLocally', [true, 'x'.repeat(6500)]);
    faulty.push(...(await startAsleep(f, 1, 'loops', [true])));
    // Inputs make some healthy histories smaller than the faulty ones, and some larger.
    await startAsleep(f, 4, 'loops', [false]);
    await startAsleep(f, 1, 'loops', [false, 'x'.repeat(50_000)]);
    await startAsleep(f, 10, 'backsOffLocally', [false, 'x'.repeat(6500)]);
    await startAsleep(f, 10, 'backsOffLocally', [false, 'x'.repeat(9500)]);
    await startAsleep(f, 20, 'sleeps');
    await mapLimited(range(480), () => f.start('later', [], { startDelay: '30 days' }));
    await listed(f, RUNS);
  }, LONG_MS);

  test('the odd histories are read, then all of their type, and the rest are unchecked until they are named', async () => {
    const replies = await wholeHealth(f.mcp);
    expect(replies.flatMap(({ groups }) => groups.flatMap((group) => group.executionIds)).sort()).toEqual(
      faulty.sort(),
    );
    const { HISTORY_NOT_READ } = uncheckedOf(replies.at(-1));
    expect(HISTORY_NOT_READ.workflowNames).toContain('sleeps');
    expect(replies.at(-1).summary).toContain(`The histories of ${HISTORY_NOT_READ.count} run(s) were not read`);
    // Only a scan that ended in one call is sure to have come back to them.
    if (replies.length === 1) expect(HISTORY_NOT_READ.workflowNames).toEqual(['sleeps']);

    const named = await f.mcp.call('workflow_health', { workflowIdentifier: 'sleeps' });
    expect(named).toMatchObject({ healthy: true, examined: 20 });
    expect(uncheckedOf(named).HISTORY_NOT_READ).toBeUndefined();
  });

  test('the newest type does not hide the older ones, and a cursor gives each run once', async () => {
    const replies = await wholeHealth(f.mcp, { limit: 300 });
    expect(linesOf(replies[0].groups)).toEqual(['STEP_FAILING loops 1', 'STEP_RETRYING backsOffLocally 2']);
    expect(replies[0].remaining).toBe(RUNS - replies[0].examined);
    expect(replies.reduce((sum, { examined }) => sum + examined, 0)).toBe(RUNS);
  });

  describe("against Temporal's count", () => {
    /** The last reply of a scan, whose runs all count as old enough to be listed. */
    async function scanWith(change: (cursor) => unknown) {
      const first = await f.mcp.call('workflow_health', { workflowIdentifier: 'later', limit: 100 });
      const cursor = JSON.parse(inflateRawSync(Buffer.from(first.cursor, 'base64url')).toString());
      cursor.listed = { at: Date.now(), before: first.examined, after: 0 };
      await change(cursor);
      return (await wholeHealth(f.mcp, { cursor: deflateRawSync(JSON.stringify(cursor)).toString('base64url') })).at(
        -1,
      );
    }

    test('a scan that the list left runs out of is not healthy', async () => {
      const last = await scanWith((cursor) => (cursor.slices[cursor.slices.length - 1].before = 0));
      expect(last).toMatchObject({ healthy: false, faults: 0, remaining: 0 });
      expect(last.unchecked).toMatchObject([{ reason: 'NOT_LISTED', count: 480 - last.counts.RUNNING }]);
    });

    test('runs that start and close during a scan are no alarm', async () => {
      const last = await scanWith(async () => {
        const { executions } = await f.service.listWorkflowExecutions({
          namespace: f.namespace,
          query: `WorkflowType = 'later'`,
        });
        for (const { execution } of [executions[0], ...executions.slice(-2)])
          await f.handle(execution!.workflowId!).terminate();
        await mapLimited(range(4), () => f.start('later', [], { startDelay: '30 days' }));
        await listed(f, RUNS + 4);
      });
      expect(last).toMatchObject({ healthy: true, unchecked: [{ reason: 'JUST_STARTED', count: 4 }] });
    });
  });
});

test.concurrent(
  'what health cannot see is unchecked, and it then does not say that nothing is failing',
  async () => {
    const { env } = await makeNamespace();
    const proxy = await countingProxy(env.TEMPORAL_ADDRESS, '');
    onCleanup(proxy.close);
    const f = await observe({ ...env, TEMPORAL_ADDRESS: proxy.address });
    const { namespace, service } = f;
    await startWorker({ ...f, env }, 1);
    const [workflowId] = await startAsleep(f, 1, 'sleeps');
    const sealed = { metadata: { encoding: Buffer.from('binary/encrypted') }, data: Buffer.from('sealed') };
    const signal = { workflowExecution: { workflowId }, signalName: 'note', input: { payloads: [sealed] } };
    await service.signalWorkflowExecution({ namespace, ...signal });
    await f.start('callsNexus', [await f.nexusEndpoint('handlers')]);
    await until(async () => {
      const poll = () => service.pollNexusTaskQueue({ namespace, taskQueue: { name: 'handlers' } });
      const { taskToken } = await f.client.withDeadline(Date.now() + 60_000, poll);
      const response = { startOperation: { asyncSuccess: { operationToken: 'later' } } };
      return service.respondNexusTaskCompleted({ namespace, taskToken, response });
    }, LONG_MS);
    await listed(f, 2);

    await until(async () => {
      const { structuredContent: reply, content } = await f.mcp.raw('workflow_health', {});
      expect(reply.healthy).toBe(true);
      expect(uncheckedOf(reply)).toMatchObject({
        ENCRYPTED: { count: 1, workflowNames: ['sleeps'] },
        OTHER_NAMESPACE: { count: 1, workflowNames: ['callsNexus'] },
      });
      expect(content[0].text).toContain('no fault was found among 2 examined, but not all could be checked in full');
      return true;
    });

    const UNAVAILABLE = 14;
    proxy.refuse((method) => (method === 'DescribeWorkflowExecution' ? UNAVAILABLE : undefined));
    const blind = await f.mcp.call('workflow_health');
    expect(blind).toMatchObject({ healthy: false, examined: 0, faults: 0 });
    expect(uncheckedOf(blind).UNREADABLE.count).toBe(2);
  },
  LONG_MS,
);

test.concurrent(
  'warnings fail only --strict, and what `ignore` matches is counted and is no fault',
  async () => {
    const f = await observe((await makeNamespace()).env);
    const ignoring = (ignore: unknown) => {
      writeFiles(f.dir, { 'steptrail.yaml': { ignore } });
      return f.mcp.call('workflow_health');
    };
    await startWorker(f, 1);
    await startAsleep(f, 1, 'sleeps', [], { workflowRunTimeout: '1 day' });
    await f.diagnosed(await f.start('refuses'), 'STEP_FAILED');
    await until(async () => (await f.client.workflow.count(`ExecutionStatus = 'Failed'`)).count === 1);
    await listed(f, 2);

    const all = await ignoring([{ workflow: 'refuses', until: '2020-01-01' }]);
    expect([linesOf(all.groups), linesOf(all.warnings)]).toEqual([['STEP_FAILED refuses 1'], ['NEAR_LIMIT sleeps 1']]);
    expect(all).toMatchObject({ healthy: false, ignored: 0 });
    expect(await ignoring([{ cause: all.groups[0].cause }, { code: 'NEAR_LIMIT' }])).toMatchObject({
      ...{ healthy: true, groups: [], warnings: [], ignored: 2 },
    });
    const broken = await ignoring([{ code: 'STEP_FALED' }]);
    expect(uncheckedOf(broken).BAD_SETTINGS).toBeDefined();
    expect(broken).toMatchObject({
      healthy: false,
      notices: expect.arrayContaining([expect.stringMatching(/STEP_FAILED/)]),
    });

    expect(await ignoring([{ workflow: 'refuses', errorType: 'LedgerLocked' }])).toMatchObject({
      ...{ healthy: true, faults: 0, ignored: 1, counts: { FAILED: 1 } },
    });
    const [plain, strict] = await Promise.all([f.cli('health', '--check'), f.cli('health', '--check', '--strict')]);
    expect([plain.code, strict.code]).toEqual([0, 1]);
    expect(plain.stdout).toMatch(/Warning: NEAR_LIMIT × 1 · sleeps[^]*1 ignored/);
  },
  LONG_MS,
);
