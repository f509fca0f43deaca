/**
 * Brings about every diagnosis code on a real server, and makes each call that it offers.
 *
 * @waits
 * @maxConcurrency 8
 */
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { CODES, type DiagnosisCode } from '../../../mcp-adapter/trail/diagnosis/diagnosis.js';
import { payload, scheduleActivity, startByHand } from '../../support/by-hand.js';
import { fillWorker, observe, startForeignWorker, type Foreign } from '../../support/foreign.js';
import { connectHttp, type Mcp } from '../../support/mcp.js';
import { freePort, steptrail } from '../../support/processes.js';
import { writeFiles } from '../../support/project.js';
import { startReceiver } from '../../support/receiver.js';
import { startStockServer } from '../../support/stock-server.js';
import { until } from '../../support/until.js';
import { keeperOf } from '../../workflows/slots/support.js';

jest.setTimeout(400_000);

let f: Foreign;
/** A caller with the scope `read` alone. */
let reader: Mcp;
let readOnlyTools: string[];

beforeAll(async () => {
  // A limit on the number of events would also end the workflows in which Temporal runs its schedules.
  f = await observe(await startStockServer(['limit.historySize.error=2000000', 'frontend.activityAPIsEnabled=true']));
  writeFiles(f.dir, {
    'steptrail.yaml': { expect: { waitsTooLong: { waiting: '1s' }, holds: { steps: { ignore: '1s' } } } },
  });
  await startForeignWorker(f.env, ['--replaying']);
  const [token] = /\S+/.exec((await f.cli('token', 'create', 'reader')).stdout)!;
  const port = await freePort();
  steptrail(['serve', '--port', String(port)], { env: f.env, cwd: f.dir });
  reader = await until(() => connectHttp(`http://127.0.0.1:${port}/mcp`, token));
  const { tools } = await f.mcp.client.listTools();
  readOnlyTools = tools.filter(({ annotations }) => annotations?.readOnlyHint).map(({ name }) => name);
});

interface Situation {
  /** Gives what to ask about: an execution, or a schedule. */
  make(): Promise<{ executionId: string; runId?: string } | { scheduleId: string; workflowType: string }>;
  /** Its cause is outside the run and stays, so a call can lead back to it. The best offer must say what to mend. */
  lasts?: true;
}

const started = (type: string, args: unknown[] = [], options = {}): Situation => ({
  make: async () => ({ executionId: await f.start(type, args, options) }),
});

const lasting = (situation: Situation): Situation => ({ ...situation, lasts: true });

const byHand = (drive: (run: Awaited<ReturnType<typeof startByHand>>) => Promise<unknown>): Situation => ({
  async make() {
    const run = await startByHand(f, randomUUID());
    await drive(run);
    return { executionId: run.id };
  },
});

/** A run that is acted on once it has the code `before`. */
const changed = (
  type: string,
  before: DiagnosisCode,
  act: (id: string) => Promise<unknown>,
  options = {},
): Situation => ({
  async make() {
    const executionId = await f.start(type, [], options);
    await f.diagnosed(executionId, before);
    await act(executionId);
    return { executionId };
  },
});

const scheduled = (workflowType: string, spec: object, policies = {}): Situation => ({
  async make() {
    const scheduleId = randomUUID();
    const action = { type: 'startWorkflow', workflowType, taskQueue: 'theirs', args: ['down'] } as const;
    await f.client.schedule.create({ scheduleId, spec, policies, action: action as never });
    return { scheduleId, workflowType };
  },
});

async function failsOnce() {
  const receiver = await startReceiver();
  receiver.on('/', (_call, count) => ({ status: count === 1 ? 402 : 200 }));
  return receiver.url;
}

let versions: Promise<void> | undefined;

/** The deployment's current version has workers, and v1 has had. */
async function deployTwice() {
  for (const build of ['v1', 'v2']) {
    const worker = await startForeignWorker(f.env, ['--queue', 'versioned', '--build', build]);
    await f.makeCurrent('versioned', build);
    if (build === 'v1') await worker.kill();
  }
}

let ownWorker: Promise<unknown> | undefined;

/** Saves a flow of our own, and gives its name once a worker can run it. */
async function ownFlow(definition: object) {
  const name = `own-${randomUUID()}`;
  writeFiles(f.dir, { [`flows/${name}.yaml`]: { name, ...definition } });
  await (ownWorker ??= steptrail(['worker'], { env: f.env, cwd: f.dir }).waitFor(/Worker ready/));
  return name;
}

/** A run of our own, behind another that holds the one slot of its key. */
async function behindAHolder() {
  const name = await ownFlow({ concurrency: { limit: 1 }, steps: [{ id: 'nap', sleep: '1h' }] });
  await f.diagnosed(await f.mcp.start(name), 'WAITING_FOR_TIMER');
  const executionId = await f.mcp.start(name);
  await f.diagnosed(executionId, 'WAITING_FOR_SLOT');
  return { executionId };
}

/** Only a history file is UNKNOWN, and it has a test of its own below. */
const SITUATIONS: Record<Exclude<DiagnosisCode, 'UNKNOWN'>, Situation> = {
  PROGRESSING: started('worksLong'),
  QUEUED: byHand(async (run) => {
    await run.step([scheduleActivity(run.id, [], '1')]);
    await run.takeActivity();
    await f.service.respondActivityTaskCompletedById({ namespace: f.namespace, workflowId: run.id, activityId: '1' });
    await run.step([scheduleActivity(run.id, [], '2')]);
  }),
  NO_WORKER: started('greets', [], { taskQueue: 'thiers' }),
  VERSION_UNAVAILABLE: {
    async make() {
      await (versions ??= deployTwice());
      const versioningOverride = { pinnedTo: { deploymentName: 'versioned', buildId: 'v1' } };
      return { executionId: await f.start('greets', [], { taskQueue: 'versioned', versioningOverride }) };
    },
  },
  WORKER_LOST: lasting(started('losesHeartbeat')),
  WORKERS_STALLED: lasting({
    async make() {
      await fillWorker(f, 'narrow');
      return { executionId: await f.start('usesQueue', ['narrow']) };
    },
  }),
  CHILD_LOST: {
    async make() {
      const executionId = await f.start('paysBesideChild', [await failsOnce()]);
      await f.mcp.finish(executionId);
      await f.mcp.finish(`${executionId}/child`);
      await f.service.resetWorkflowExecution({
        namespace: f.namespace,
        workflowExecution: { workflowId: executionId },
        workflowTaskFinishEventId: ((await f.mcp.steps(executionId))[1].eventId - 1) as never,
        requestId: randomUUID(),
      });
      return { executionId };
    },
  },
  STEP_RETRYING: lasting(started('backsOff')),
  STEP_FAILING: lasting(started('callsDeadService')),
  WORKFLOW_RETRYING: started('givesUp', ['down'], { retry: { initialInterval: '1h' } }),
  WORKFLOW_CODE_FAILING: started('throws'),
  UNKNOWN_WORKFLOW_TYPE: started('misspelt'),
  NONDETERMINISM: lasting(started('drifts', [], { taskQueue: 'replaying' })),
  COMMAND_REJECTED: started('setsAttribute', ['Tier']),
  PAYLOAD_TOO_LARGE: started('sendsTooMuch'),
  PAYLOAD_UNAVAILABLE: {
    async make() {
      const executionId = randomUUID();
      await f.service.startWorkflowExecution({
        namespace: f.namespace,
        workflowId: executionId,
        requestId: executionId,
        workflowType: { name: 'greets' },
        taskQueue: { name: 'theirs' },
        input: { payloads: [payload('binary/zlib', 'xyz')] },
      });
      return { executionId };
    },
  },
  WAITING_FOR_INPUT: started('awaitsInput'),
  WAITING_FOR_TIMER: started('sleeps'),
  WAITING_TO_START: started('greets', [], { startDelay: '1h' }),
  WAITING_FOR_SLOT: { make: behindAHolder },
  SLOT_LOST: {
    async make() {
      const { executionId } = await behindAHolder();
      await f.handle(await keeperOf(f.handle(executionId))).terminate();
      return { executionId };
    },
  },
  SLOT_DEADLOCK: {
    async make() {
      const keys = [randomUUID(), randomUUID()];
      const ids: string[] = [];
      for (const [key, other] of [keys, keys.toReversed()]) {
        const child = await ownFlow({ concurrency: { key: other, limit: 1 }, steps: [{ id: 'work', set: 1 }] });
        const steps = [
          { id: 'hold', wait: { signal: 'go' } },
          { id: 'child', workflow: child },
        ];
        ids.push(await f.mcp.start(await ownFlow({ concurrency: { key, limit: 1 }, steps })));
        await f.diagnosed(ids.at(-1)!, 'WAITING_FOR_INPUT');
      }
      for (const id of ids) await f.handle(id).signal('go');
      return { executionId: ids[0] };
    },
  },
  OVERDUE: {
    async make() {
      return { executionId: await f.start('waitsTooLong') };
    },
  },
  CANCEL_PENDING: changed('outlivesCancel', 'WAITING_FOR_INPUT', (id) => f.handle(id).cancel()),
  PAUSED: changed('backsOff', 'STEP_RETRYING', (workflowId) =>
    f.service.pauseActivity({ namespace: f.namespace, execution: { workflowId }, id: '1' }),
  ),
  COMPLETED: started('forgives'),
  STEP_FAILED: { make: async () => ({ executionId: await f.start('pays', [await failsOnce()]) }) },
  WORKFLOW_FAILED: lasting(started('givesUp', ['down'])),
  TIMED_OUT: lasting(started('sleeps', [], { workflowRunTimeout: '10s' })),
  UNDO_FAILED: {
    async make() {
      const steps = [
        { id: 'hold', set: 1, undo: { fail: 'It cannot be released.' } },
        { id: 'ship', fail: 'The shelf is empty.' },
      ];
      return { executionId: await f.mcp.start(await ownFlow({ steps })) };
    },
  },
  CANCELED: changed('sleeps', 'WAITING_FOR_TIMER', (id) => f.handle(id).cancel()),
  TERMINATED: changed('sleeps', 'WAITING_FOR_TIMER', (id) => f.handle(id).terminate()),
  HISTORY_LIMIT: byHand(async ({ id }) => {
    for (let sent = 0; sent < 8; sent++) await f.handle(id).signal('more', 'x'.repeat(400_000)).catch(String);
  }),
  CONTINUED_AS_NEW: {
    async make() {
      const executionId = await f.start('continues', [1]);
      await f.mcp.finish(executionId);
      return { executionId, runId: (await f.mcp.steps(executionId))[0].runId };
    },
  },
  SCHEDULE_FAILING: scheduled('givesUp', { intervals: [{ every: '5s' }] }),
  SCHEDULE_BLOCKED: scheduled('sleeps', { intervals: [{ every: '2s' }] }),
  SCHEDULE_PAUSED: lasting(scheduled('givesUp', { intervals: [{ every: '2s' }] }, { pauseOnFailure: true })),
  SCHEDULE_EXHAUSTED: scheduled('greets', { calendars: [{ month: 'FEBRUARY', dayOfMonth: 31 }] }),
  SCHEDULE_DRIFT: {
    async make() {
      const on = { schedule: [{ id: 'a', cron: '@yearly' }] };
      writeFiles(f.dir, { 'flows/drifts.yaml': { name: 'drifts', on, steps: [{ id: 'a', set: 1 }] } });
      await f.cli('schedule', 'sync');
      await f.client.schedule.getHandle('drifts.a').update((old) => ({ ...old, spec: {} }));
      return { scheduleId: 'drifts.a', workflowType: 'drifts' };
    },
  },
};

/** A diagnosis, or for a schedule its group in health. */
async function findingOf(mcp: Mcp, subject) {
  if (!subject.scheduleId) return mcp.diagnose(subject.executionId, { runId: subject.runId });
  const { groups, notices } = await mcp.call('workflow_health', { workflowIdentifier: subject.workflowType });
  return { ...groups.find(({ scheduleId }) => scheduleId === subject.scheduleId), evidence: notices };
}

async function bringAbout(code: string, { make }: Situation) {
  const subject = await make();
  const found = await until(async () => {
    const finding = await findingOf(f.mcp, subject);
    if (finding?.code !== code) throw new Error(JSON.stringify(finding));
    return finding;
  }, 150_000);
  return { subject, offers: found.nextActions as any[] };
}

const onlyReads = ({ tool }) => readOnlyTools.includes(tool);
const callOf = ({ tool, arguments: args }) => JSON.stringify([tool, args]);

test('every code has a situation', () => {
  expect([...Object.keys(SITUATIONS), 'UNKNOWN'].sort()).toEqual(Object.keys(CODES).sort());
});

test.concurrent.each(Object.entries(SITUATIONS))('the next actions of %s keep the rules', async (code, situation) => {
  const { subject, offers } = await bringAbout(code, situation);
  const changes = offers.filter((offer) => !onlyReads(offer));

  for (const offer of offers) {
    const isRiskless = onlyReads(offer) || offer.arguments.action === 'retry_now';
    expect([offer.tool, offer.risk === 'none']).toEqual([offer.tool, isRiskless]);
    if (offer.risk === 'repeats_work') expect(offer.reason).toMatch(/repeats|again|twice/);
    if (offer.risk === 'loses_work') expect(offer.reason).toMatch(/ends|forgets|replaces|fails/);
  }
  // Whoever terminated a run may have been wrong, which a person decides.
  if (code === 'TERMINATED') expect(changes.map(({ risk }) => risk)).toEqual(['needs_decision']);
  else if (!CODES[code]) expect(changes).toEqual([]);
  if (situation.lasts) expect(offers[0].reason).toMatch(/^[^.]*( first|First|Make sure)\b/);

  const forReader = await findingOf(reader, subject);
  expect(forReader.nextActions.filter((offer) => !onlyReads(offer))).toEqual([]);
  if (changes.length > 0) expect(forReader.evidence.join()).toMatch(/needs the scope "(run|operate)"/);

  for (const { tool, arguments: args } of offers.filter(onlyReads))
    await f.mcp.call(tool, tool === 'workflow_run_wait' ? { ...args, waitSeconds: 0 } : args);

  // Each change is made on a run of its own.
  for (const index of changes.keys()) {
    const fresh = index === 0 ? { subject, offers } : await bringAbout(code, situation);
    const offer = fresh.offers.filter((each) => !onlyReads(each))[index];
    await f.mcp.call(offer.tool, offer.arguments);
    if (situation.lasts) continue;
    const after = await findingOf(f.mcp, fresh.subject);
    expect(after.code === code ? after.nextActions.map(callOf) : []).not.toContain(callOf(offer));
  }
  if ('scheduleId' in subject) await f.client.schedule.getHandle(subject.scheduleId).delete();
});

test.concurrent('a history file that is UNKNOWN is offered no call, since there is no server to take it', async () => {
  const id = await f.start('worksLong');
  await until(async () => (await f.mcp.steps(id)).length > 0);
  writeFileSync(`${f.dir}/open.json`, historyToJSON(await f.handle(id).fetchHistory()));
  const { diagnosis } = JSON.parse((await f.cli('inspect', 'open.json', '--json')).stdout);
  expect(diagnosis).toMatchObject({ code: 'UNKNOWN', nextActions: [] });
});
