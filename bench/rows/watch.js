/** How soon `steptrail watch` sees faults among many open runs, and what it costs. */
import { randomInt } from 'node:crypto';
import { mapLimited } from '../../dist/core/map-limited.js';
import { lazy, sdkClient, startBaseline } from '../fixtures.js';
import { time, whole } from '../measure.js';
import { countingProxy } from '../support/grpc-proxy.js';
import { BIN, launch, makeProject, serveJson, startTemporal, until } from '../support/lab.js';

const RUNS = 10_000;
const AT_ONCE = 50;
const BUDGET = 20;
const MAX = { onePercentMs: 30_000, failedMs: 10_000, megabytes: 400, growth: 1.1 };
/** Ten scans at the usual budget would take an hour and a half. */
const MEMORY = { scans: 10, budget: 500 };
const PATIENCE_MS = 3_600_000;

let filled;

/** Open runs, the oldest first, that each wait for a signal to go wrong. */
function fill(runs) {
  filled ??= lazy(async () => {
    const { address } = await startTemporal();
    const client = sdkClient(address);
    const { taskQueue } = await startBaseline(client);
    const start = (n) =>
      client.workflow.start('breaksOnSignal', { workflowId: `order-${n}`, taskQueue, workflowTaskTimeout: '1m' });
    const handles = [];
    while (handles.length < runs) {
      handles.push(...(await Promise.all(Array.from({ length: AT_ONCE }, (_, n) => start(handles.length + n)))));
      await until('the worker to keep up', async () => !(await handles.at(-1).describe()).raw.pendingWorkflowTask);
    }
    await until('all to be listed', async () => (await client.workflow.count()).count >= runs);
    return { address, handles };
  });
  return filled();
}

async function startWatch(address, flags) {
  const args = [BIN, 'watch', '--dir', makeProject(), '--for', '0s', '--metrics-port', '0', ...flags];
  const { match, kill } = await launch(process.execPath, args, /metrics are at (\S+)\n/, { TEMPORAL_ADDRESS: address });
  const metric = async (name) => Number(new RegExp(`^${name} (.*)`, 'm').exec(await (await fetch(match[1])).text())[1]);
  const isWholeSince = async (since) => (await metric('steptrail_last_whole_scan_timestamp_seconds')) * 1000 >= since;
  return { kill, metric, wholeScan: (since) => until('a whole scan', () => isWholeSince(since), PATIENCE_MS) };
}

function mostInOneSecond(times) {
  let first = 0;
  return times.reduce((most, at, index) => {
    while (times[first] <= at - 1000) first++;
    return Math.max(most, index - first + 1);
  }, 0);
}

export const watch = {
  isOptIn: true,
  work: `\`steptrail watch\` on 10,000 open runs, at ${BUDGET} calls a second`,
  against: '',
  async measure(rounds) {
    const { address, handles } = await fill(rounds(RUNS));
    const proxy = await countingProxy(address);
    const calledAt = [];
    proxy.refuse(() => void calledAt.push(performance.now()));
    const toldAt = new Map();
    const webhook = await serveJson(({ group }) => {
      for (const id of group?.executionIds ?? []) if (!toldAt.has(id)) toldAt.set(id, Date.now());
      return { body: {} };
    });
    const watcher = await startWatch(proxy.address, ['--webhook', webhook]);
    await until('the scan to begin', () => proxy.counts.byMethod.DescribeWorkflowExecution > BUDGET);

    /** From the first signal to the alert. Each fault has an activity of its own, and so a cause of its own. */
    async function timeToTell(struck, activity) {
      const began = Date.now();
      // All at once, they would stall the proxy in this process, and its times with it.
      await mapLimited(struck, (handle) => handle.signal('break', activity));
      const firstTold = () => struck.map(({ workflowId }) => toldAt.get(workflowId)).find(Boolean);
      return (await until('the alert', firstTold, PATIENCE_MS)) - began;
    }
    const sound = [...handles];
    const anyOne = () => sound.splice(randomInt(sound.length), 1)[0];
    const share = handles.length / 100;
    const [oldest, newest, scattered] = [
      await timeToTell(sound.splice(0, share), 'oldest'),
      await timeToTell(sound.splice(-share), 'newest'),
      await timeToTell(Array.from({ length: share }, anyOne), 'scattered'),
    ];
    const failed = await timeToTell([anyOne()], null);
    const loneAt = Date.now();
    // Side by side, or the scan could not be the first to end.
    const [lone, scan] = await Promise.all([
      timeToTell([anyOne()], 'lone'),
      watcher.wholeScan(loneAt).then(() => Date.now() - loneAt),
    ]);
    await watcher.kill();

    const peak = mostInOneSecond(calledAt);
    return {
      ours: `1% of the runs: ${time(oldest)} if the oldest, ${time(newest)} if the newest, ${time(scattered)} if scattered. A failed run: ${time(failed)}. A lone run: ${time(lone)}`,
      result: `A whole scan in ${time(scan)}, and at most ${peak} calls in any second`,
      target: `30 s, 10 s, one scan, and ${BUDGET} calls`,
      isMet:
        Math.max(oldest, newest, scattered) <= MAX.onePercentMs &&
        failed <= MAX.failedMs &&
        lone <= scan &&
        peak <= BUDGET,
    };
  },
};

export const watchMemory = {
  isOptIn: true,
  work: `Its resident memory over ${MEMORY.scans} scans, at ${MEMORY.budget} calls a second`,
  against: '',
  async measure(rounds) {
    const { address } = await fill(rounds(RUNS));
    const watcher = await startWatch(address, ['--calls-per-second', String(MEMORY.budget)]);
    const megabytes = [];
    for (let scan = 0; scan < MEMORY.scans; scan++) {
      await watcher.wholeScan(Date.now());
      megabytes.push((await watcher.metric('process_resident_memory_bytes')) / 1e6);
    }
    await watcher.kill();
    const [early, late] = [megabytes.slice(0, 5), megabytes.slice(5)].map((half) => Math.max(...half));
    return {
      ours: `${megabytes.map(whole).join(', ')} MB`,
      result: `${whole(early)} MB at most in the first five, and ${whole(late)} MB in the last five`,
      target: `under ${MAX.megabytes} MB, and at most 10% more`,
      isMet: Math.max(early, late) < MAX.megabytes && late <= MAX.growth * early,
    };
  },
};
