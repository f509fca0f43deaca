/** The order in which the watcher examines runs, and what it then claims to know. */
import { WatchMetrics } from '../../watcher/metrics.js';
import { liveCauseOf, WatchedRuns } from '../../watcher/scan/runs.js';
import { spread } from '../../watcher/scan/spread.js';

const row = (n: number, more = {}): any => ({
  executionId: `e${n}`,
  runId: `r${n}`,
  name: 'ship',
  startedAt: n,
  ...more,
});
const rows = (count: number) => Array.from({ length: count }, (_, n) => row(n));

/** Examines what is due, one run every `stepMs`, and gives the ids. */
function examine(
  runs: WatchedRuns,
  count: number,
  from: number,
  causeOf: (id: string) => unknown = () => undefined,
  stepMs = 50,
) {
  return Array.from({ length: count }, (_, turn) => {
    const now = from + turn * stepMs;
    const run = runs.take(now);
    if (!run) return [];
    const cause = causeOf(run.row.executionId);
    const record: any = {
      row: run.row,
      status: run.row.closedAs ?? 'RUNNING',
      fault: cause && { cause },
      unchecked: [],
    };
    runs.noteExamined(run, run.row, record, now, now);
    return run.row.executionId;
  }).flat();
}

function watching(open, closed = []) {
  const runs = new WatchedRuns();
  runs.noteAll(open, closed, 0, true);
  return runs;
}

test.each<[string, (n: number) => boolean, boolean]>([
  ['the oldest', (n) => n < 100, false],
  ['the newest', (n) => n >= 9900, false],
  ['a stretch in the middle', (n) => n >= 4321 && n < 4421, false],
  ['a type that is spread thinly', (n) => n % 100 === 7, true],
])('any 200 runs in a row, of 10,000, include one of a faulty 1%% that is %s', (_, isFaulty, isType) => {
  const order = spread(rows(10_000).map((each, n) => (isType && isFaulty(n) ? { ...each, name: 'rare' } : each)));
  expect(new Set(order).size).toBe(10_000);
  const hits = order.flatMap(({ startedAt }, place) => (isFaulty(startedAt) ? place : []));
  expect(Math.max(...[...hits, 10_000].map((place, n) => place - (hits[n - 1] ?? -1)))).toBeLessThanOrEqual(200);
});

test('each run keeps its place from scan to scan, so none waits longer than one', () => {
  const order = examine(watching(rows(1000)), 2000, 0);
  expect(order.slice(1000)).toEqual(order.slice(0, 1000));
});

test('a small namespace leaves the budget mostly unused', () => {
  expect(examine(watching(rows(3)), 1200, 0)).toHaveLength(18);
});

test('a run that has just failed or started goes before thousands of open and closed ones', () => {
  const dayOld = Array.from({ length: 2000 }, (_, n) => row(20_000 + n, { closedAs: 'FAILED' }));
  const runs = watching(rows(10_000), dayOld);
  examine(runs, 5, 0);
  runs.noteRecent([row(5, { closedAs: 'FAILED' }), row(30_000), row(30_001, { closedAs: 'COMPLETED' })], 1000);
  expect(examine(runs, 4, 1000)).toEqual(expect.arrayContaining(['e5', 'e30000']));
  expect(runs.all).toHaveLength(12_001);
});

test('a lasting cause costs one look in 3 s, and once it passes, all its runs are examined at once', () => {
  const runs = watching(rows(2000));
  const isStruck = (id: string) => Number(id.slice(1)) < 100;
  const lasting = examine(runs, 2100, 0, (id) => isStruck(id) && 'outage');
  expect(lasting.filter(isStruck).length).toBeLessThan(160);
  examine(runs, 300, 105_000);
  expect(runs.all.filter(({ record }) => record?.fault)).toEqual([]);
});

test('a thousand causes do not stop the scan', () => {
  const runs = watching(rows(2000));
  examine(runs, 4000, 0, (id) => Number(id.slice(1)) < 1000 && id);
  expect(runs.fullScanSince).toBe(0);
});

test('a run that can never be read holds back resolving for five minutes, and keeps its own fault', () => {
  const runs = watching(rows(2));
  examine(runs, 2, 0, (id) => id === runs.all[0].row.executionId && 'outage');
  const [unreadable, other] = runs.all;
  const scanAt = (now: number) => {
    runs.noteAll(rows(2), [], now, true);
    runs.noteUnread(unreadable, now);
    runs.noteExamined(other, other.row, other.record, now, now);
    return [runs.fullScanSince, runs.triedSince];
  };
  expect([100_000, 399_000, 400_000].map(scanAt)).toEqual([
    [0, 0],
    [0, 0],
    [0, 400_000],
  ]);
  expect(unreadable.record!.fault).toBeTruthy();
});

test('runs that a long outage left unread hold back resolving until they are read', () => {
  const runs = watching(rows(2));
  examine(runs, 2, 0);
  for (const now of [100_000, 700_000]) {
    runs.noteAll(rows(2), [], now, true);
    for (const run of runs.all) runs.noteUnread(run, now);
    runs.noteOutage(now);
  }
  const [first, second] = runs.all;
  runs.noteExamined(first, first.row, first.record, 701_000, 701_000);
  expect(runs.triedSince).toBe(second.examinedAt);
  runs.noteExamined(second, second.row, second.record, 702_000, 702_000);
  expect(runs.triedSince).toBe(700_000);
});

test('a scan is whole only as far as its list, and its run that was read longest ago', () => {
  const runs = watching(rows(2));
  examine(runs, 1, 100);
  expect(runs.fullScanSince).toBe(-Infinity);
  examine(runs, 1, 200);
  runs.noteAll(rows(2), [], 20_000, true);
  expect(runs.fullScanSince).toBe(100);

  runs.noteUnread(runs.take(20_100)!, 20_100);
  examine(runs, 1, 20_200);
  expect(runs.fullScanSince).toBe(100);
  examine(runs, 2, 40_000);
  runs.noteAll([], [], 50_000, false);
  expect(runs.fullScanSince).toBe(20_000);
});

test('runs that leave the list are forgotten, but not an open one that is at fault', () => {
  const runs = watching(rows(100), [row(100, { closedAs: 'FAILED' })]);
  examine(runs, 101, 0, (id) => ['e7', 'e100'].includes(id) && 'outage');
  runs.noteAll([], [], 20_000, true);
  expect(runs.all.map((run) => run.row.executionId)).toEqual(['e7']);
  expect(new Set(examine(runs, 100, 1e6))).toEqual(new Set(['e7']));
});

test('a run that completes with a fault is in no list, and does not keep its cause alive for good', () => {
  const runs = watching(rows(1));
  const [run] = runs.all;
  const record: any = { row: run.row, status: 'COMPLETED', fault: { cause: 'undo' }, unchecked: [] };
  runs.noteExamined(run, run.row, record, 0, 0);
  runs.noteAll([], [], 20_000, true);
  expect(runs.all).toEqual([]);
});

test('a closed run keeps its cause alive for an hour, and an open one for good', () => {
  const failed = (n: number, minutesAgo: number) =>
    row(n, { closedAs: 'FAILED', closedAt: Date.now() - minutesAgo * 60_000 });
  const runs = watching(rows(1), [failed(1, 50), failed(2, 70)]);
  examine(runs, 3, 0, (id) => id);
  expect(runs.all.map(liveCauseOf)).toEqual(['e0', 'e1', undefined]);
});

test('a failed replay stands while no worker answers, and ends when one replays the run', () => {
  const runs = watching(rows(1));
  const [run] = runs.all;
  const fault = { cause: 'deploy', member: { finding: { code: 'NONDETERMINISM' } } };
  const looks = [{ fault, unchecked: [] }, { unchecked: ['NO_WORKER_ANSWERED'] }, { unchecked: [] }];
  const faults = looks.map((look: any, now) => {
    runs.noteExamined(run, run.row, { row: run.row, status: 'RUNNING', ...look }, now, now);
    return run.record!.fault;
  });
  expect(faults).toEqual([fault, fault, undefined]);
});

test('metrics name at most 100 workflows in the life of a process, and still count the rest', async () => {
  const metrics = new WatchMetrics();
  const seriesWith = async (names: string[]) => {
    const faults: any = names.map((workflowName) => ({
      group: { code: 'NO_WORKER', workflowName, count: 2, members: [] },
    }));
    metrics.set({ faults, warnings: [], fullScanSince: 0, isReachable: true, outboxes: [] });
    return (await metrics.registry.metrics()).split('\n').filter((line) => line.startsWith('steptrail_faults'));
  };
  const series = await seriesWith(Array.from({ length: 1000 }, (_, n) => `${n}"\n${'x'.repeat(500)}`));
  expect(series).toHaveLength(101);
  expect(Math.max(...series.map(({ length }) => length))).toBeLessThan(160);
  expect(series.at(-1)).toBe('steptrail_faults{code="NO_WORKER",workflow="(other)"} 1800');
  expect(await seriesWith(['later'])).toEqual(['steptrail_faults{code="NO_WORKER",workflow="(other)"} 2']);
});

test('metrics count each workflow of a cause that strikes several', async () => {
  const metrics = new WatchMetrics();
  const members = ['ship', 'pay', 'pay'].map((workflowName, n) => ({ workflowName, rootId: `e${n}` }));
  const faults: any = [{ group: { code: 'NO_WORKER', workflowName: 'ship', count: 3, members } }];
  metrics.set({ faults, warnings: [], fullScanSince: 0, isReachable: true, outboxes: [] });
  expect((await metrics.registry.metrics()).match(/workflow=.*/g)).toEqual(['workflow="pay"} 2', 'workflow="ship"} 1']);
});
