/** What is sent, and sent again, as the findings change. */
import { Alerts } from '../../dist/watcher/alerts.js';

const MINUTE = 60_000;

/** @param workflows That of each run. */
function groupOf(cause: string, workflows = ['ship']) {
  return {
    ...{ cause, code: 'NO_WORKER', workflowName: workflows[0], summary: 'No worker.', count: workflows.length },
    ...{ firstSeen: 0, lastSeen: 0, executionIds: [], variants: [], builds: [], remedies: [] },
    members: workflows.map((workflowName, n) => ({ workflowName, rootId: `run-${n}`, finding: { since: 0 } })),
  };
}
const crowd = Array.from({ length: 20 }, (_, n) => groupOf(`c${n}`));

function startAlerts() {
  const alerts = new Alerts(
    { detailed: async (group) => ({ group, isCounted: true }) },
    () => ({ namespace: 'shop', uiUrl: null, consoleUrl: null }),
    0,
  );
  function see(now: number, groups: any[], fullScanSince = now) {
    const faults = groups.map((group) => ({ cause: group.cause, seenAt: now, group }));
    return alerts.update({ faults, outage: undefined, fullScanSince }, now);
  }
  return { alerts, see };
}

test('a cause that outlasts a storm is told with the runs that it has by then', async () => {
  const { see } = startAlerts();
  await see(0, crowd);
  const grown = [groupOf('c0', ['ship', 'ship', 'ship'])];
  for (const minutes of [1, 2]) expect(await see(minutes * MINUTE + 1, [...crowd.slice(1), ...grown])).toEqual([]);
  await see(3 * MINUTE, grown);
  const [summary, own] = await see(4 * MINUTE, grown);
  expect(summary).toMatchObject({ cause: 'MANY_CAUSES', state: 'resolved' });
  expect(own).toMatchObject({ cause: 'c0', group: { count: 3 }, text: expect.stringContaining('\n3 runs, since') });
});

test('the heading says when a cause strikes several workflows', async () => {
  const [{ text }] = await startAlerts().see(0, [groupOf('a', ['ship', 'pay', 'pay', 'mail'])]);
  expect(text).toMatch(/^Firing: NO_WORKER in ship and 2 other workflows \(namespace shop\)\n/);
});

test.each([
  ['c0', crowd.slice(0, 1)],
  ['MANY_CAUSES', crowd],
])('%s is repeated each minute, but once it is gone only often enough not to expire', async (cause, groups) => {
  const { alerts, see } = startAlerts();
  const repeats: string[] = [];
  await see(0, groups);
  for (let minute = 1; minute <= 70; minute++) {
    await see(minute * MINUTE, minute <= 2 ? groups : [], 0);
    for (const alert of await alerts.takeRepeats(minute * MINUTE)) repeats.push(`${minute} ${alert.cause}`);
  }
  expect(repeats).toEqual([1, 2, 32, 62].map((minute) => `${minute} ${cause}`));
});
