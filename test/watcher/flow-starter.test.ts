/** The orders of events that watchers meet only by chance. */
import { createHash } from 'node:crypto';
import { Client } from '@temporalio/client';
import { Adapter } from '../../dist/mcp-adapter/adapter.js';
import { loadFlows } from '../../dist/project/flows/index.js';
import { Project } from '../../dist/project/project.js';
import { serverNow } from '../../dist/project/temporal/server-clock.js';
import { Evidence } from '../../dist/watcher/receivers/flows/evidence.js';
import { executionIdOf } from '../../dist/watcher/receivers/flows/run-ids.js';
import { FlowStarter } from '../../dist/watcher/receivers/flows/starter.js';
import { onCleanup } from '../support/cleanup.js';
import { makeProject } from '../support/project.js';
import { makeNamespace } from '../support/stack.js';

describe('a starter', () => {
  const LATER = () => serverNow() + 60_000;
  const alertOf = (cause: string, state = 'firing', count = 1) => ({
    text: `Firing: ${cause}`,
    state,
    cause,
    group: { count },
    consoleUrl: null,
  });
  const started: { cause: string; state: string }[] = [];
  const errors: string[] = [];
  const statesOf = (cause: string) => started.filter((each) => each.cause === cause).map(({ state }) => state);
  let temporal, client, starter;

  beforeAll(async () => {
    const { env } = await makeNamespace();
    const project = new Project(
      makeProject({
        '.env': `TEMPORAL_ADDRESS=${env.TEMPORAL_ADDRESS}\nTEMPORAL_NAMESPACE=${env.TEMPORAL_NAMESPACE}\n`,
        'flows/note.yaml': {
          name: 'note',
          on: { fault: { if: 'fault.group.count < 10' } },
          steps: [{ id: 'a', set: 1 }],
        },
      }),
    );
    temporal = await new Adapter(project).temporal();
    onCleanup(() => temporal.gateway.close());
    client = new Client({ connection: temporal.gateway.connection, namespace: env.TEMPORAL_NAMESPACE });
    const log = { info: (about) => started.push(about), error: (_, message) => errors.push(message) };
    starter = new FlowStarter(temporal, project, (await loadFlows(project)).get('note'), log);
  });

  const recordOf = (cause: string) => temporal.firings.find(temporal.firings.idOf(cause, 'note'));

  test('of many at once, one starts the flow', async () => {
    await Promise.all([1, 2, 3, 4].map((count) => starter.fire(alertOf('race', 'firing', count), serverNow())));
    await Promise.all([1, 2, 3, 4].map(() => starter.resolve('race', LATER())));
    expect(statesOf('race')).toEqual(['firing', 'resolved']);
  });

  test('a record has the stored format, and neither grows nor gets a task', async () => {
    for (const count of [1, 2, 3]) await starter.fire(alertOf('kept', 'firing', count), serverNow());
    const hash = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 16);
    const record = client.workflow.getHandle(`steptrail.firing/${hash('steptrail')}/kept/${hash('note')}`);
    const { runId } = await record.describe();
    await starter.resolve('kept', LATER());
    expect((await record.fetchHistory()).events).toMatchObject([
      {
        workflowExecutionStartedEventAttributes: {
          workflowType: { name: 'steptrail.firing' },
          taskQueue: { name: 'steptrail.firing' },
        },
      },
      { workflowExecutionSignaledEventAttributes: { signalName: 'delivered' } },
      { workflowExecutionTerminatedEventAttributes: { reason: 'Resolved' } },
    ]);
    expect(started.filter(({ cause }) => cause === 'kept')).toMatchObject(
      ['firing', 'resolved'].map((state) => ({ executionId: `note-fault-${hash(runId)}-${state}` })),
    );
  });

  test('late news of a firing or a resolving changes nothing', async () => {
    const before = serverNow() - 60_000;
    await starter.fire(alertOf('late'), before);
    await starter.resolve('late', LATER());
    await starter.fire(alertOf('late'), before);
    expect(statesOf('late')).toEqual(['firing', 'resolved']);
    await starter.fire(alertOf('late'), LATER());
    await starter.resolve('late', before, alertOf('late', 'resolved'));
    expect(statesOf('late')).toEqual(['firing', 'resolved', 'firing']);
  });

  test('a firing whose watcher was killed before the start still comes, and first', async () => {
    await temporal.firings.open(temporal.firings.idOf('opened', 'note'), alertOf('opened'));
    await starter.resolve('opened', LATER());
    expect(statesOf('opened')).toEqual(['firing', 'resolved']);
  });

  test('a record whose watcher was killed before closing it does not hide the next firing', async () => {
    await starter.fire(alertOf('unclosed'), serverNow());
    const executionId = executionIdOf('note', await recordOf('unclosed'), 'resolved');
    await temporal.launcher.start({
      executionId,
      type: 'note',
      taskQueue: 'steptrail',
      args: [],
      memo: {},
      jobLabels: {},
    });
    await starter.fire(alertOf('unclosed'), LATER());
    expect(statesOf('unclosed')).toEqual(['firing', 'firing']);
  });

  test("`if` is judged on the first watcher's alert", async () => {
    await starter.fire(alertOf('large', 'firing', 50), serverNow());
    await starter.fire(alertOf('large', 'firing', 5), serverNow());
    expect(statesOf('large')).toEqual([]);
  });

  test('an expression that fails is logged, and its firing stays to be delivered', async () => {
    await starter.fire({ ...alertOf('MANY_CAUSES'), group: null }, serverNow());
    expect(errors).toEqual([expect.stringContaining('`fault.group.count < 10` failed on this fault')]);
    expect(await recordOf('MANY_CAUSES')).toMatchObject({ isDelivered: false, closedAt: undefined });
  });
});

describe('the evidence', () => {
  const OWN = `note-fault-${'0'.repeat(16)}-firing`;
  const faultOf = (cause: string, ...roots: string[]) => ({
    cause,
    seenAt: 5,
    group: { members: roots.map((rootId) => ({ rootId })) },
  });

  test.each([
    ["only on.fault's own runs", [OWN, `${OWN}/child`], undefined],
    ['one other run too', [...Array(50).fill(OWN), 'order-1'], 5],
    ['a schedule', [], 5],
  ])('of a cause that has struck %s', (_, roots, seenAt) => {
    const evidence = new Evidence(0, 0);
    evidence.note({ faults: [faultOf('c', ...roots)], fullScanSince: 0 }, 10);
    expect(evidence.seenAt('c')).toBe(seenAt);
  });

  test("shows no storm in the faults of on.fault's own runs", () => {
    const evidence = new Evidence(0, 0);
    evidence.note({ faults: [...'abcdefghijkl'].map((cause) => faultOf(cause, OWN)) }, 10);
    expect(evidence.seenAt('MANY_CAUSES')).toBeUndefined();
  });

  test.each([
    ['it is still there', { faults: [faultOf('c', 'a')], fullScanSince: 200 }, 200, undefined],
    ['it has not been away for long enough', { faults: [], fullScanSince: 20 }, 109, undefined],
    ['no whole scan has followed', { faults: [], fullScanSince: 9 }, 200, undefined],
    ['Temporal is unreachable', { faults: [], fullScanSince: 20, outage: { at: 200 } }, 200, undefined],
    ['none of that holds', { faults: [], fullScanSince: 20 }, 110, 20],
  ])('of a cause being gone, when %s', (_, seen, now, since) => {
    const evidence = new Evidence(100, 0);
    evidence.note({ faults: [faultOf('c', 'a')], fullScanSince: 0 }, 10);
    evidence.note(seen, now);
    expect(evidence.absentSince('c')).toBe(since);
  });
});
