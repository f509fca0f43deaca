/**
 * Batches over hundreds of runs.
 *
 * @alone
 */
import { connectStdio, type Mcp } from '../../support/mcp.js';
import { until } from '../../support/until.js';
import { LONG_MS, startOutage, wholeBatch, wholeHealth, type Outage } from './support.js';

const [MANY, FEW] = [Number(process.env.TEST_OUTAGE_RUNS ?? 500), 20];

let outage: Outage;
beforeAll(async () => void (outage = await startOutage()), LONG_MS);

/** The call that health offers for its largest group. On a slow machine one call does not count them all, and it offers a preview. */
async function offeredBatch(since: string) {
  const { groups, cursor } = await outage.mcp.call('workflow_health', { since });
  const [{ tool, arguments: args }] = groups[0].nextActions;
  expect(tool).toBe('workflow_batch');
  if (cursor === null) return args;
  return { ...args, atMost: (await wholePreview(outage.mcp, args)).matched };
}

/** Previews until the adapter has checked every run. A batch that finds too many unchecked is refused. */
function wholePreview(mcp: Mcp, args: object) {
  return until(async () => {
    const preview = await mcp.call('workflow_batch', { ...args, atMost: undefined });
    return preview.matched === preview.remaining && preview;
  }, LONG_MS);
}

async function anotherAdapter(args: object) {
  const mcp = await connectStdio(outage.dir, outage.env);
  await wholePreview(mcp, args);
  return mcp;
}

/** Each makes the call that health offered, and gives how many it was told were done, if that can be known. */
const CALLERS = {
  alone: (args) => wholeBatch(outage.mcp, args),

  async killed(args, paid: string[]) {
    const doomed = await anotherAdapter(args);
    const cutOff = doomed.call('workflow_batch', args).catch((error) => error);
    await until(() => paid.length >= MANY / 10, LONG_MS);
    process.kill((doomed.client.transport as any).pid, 'SIGKILL');
    expect(await cutOff).toBeInstanceOf(Error);
    const done = await wholeBatch(outage.mcp, args);
    expect(done).toBeGreaterThan(0);
    expect(done).toBeLessThan(MANY);
  },

  async two(args) {
    const other = await anotherAdapter(args);
    const [one, two] = await Promise.all([wholeBatch(outage.mcp, args), wholeBatch(other, args)]);
    return one + two;
  },
};

test.each([
  ['one caller', 'alone', 'yaml', MANY / 5],
  ['a caller that is killed, and the call made again', 'killed', 'yaml', MANY],
  ['two callers at once', 'two', 'yaml', MANY / 5],
  ['two callers at once', 'two', 'plain', MANY / 5],
] as const)(
  'health and a batch bring back the runs of one cause, each once, and leave those of another: %s (%s, %s, %i)',
  async (_, caller, kind, count) => {
    const since = new Date().toISOString();
    const service = outage.service(`${caller}-${kind}`);
    const [many, few] = await Promise.all([service.fail(kind, count, 503), service.fail(kind, FEW, 403)]);
    const args = await offeredBatch(since);
    expect(args).toMatchObject({ action: 'retry', atMost: count });

    // Both causes are mended, so a wrong retry of the few would show as a payment.
    service.mend();
    const done = await CALLERS[caller](args, service.paid);
    if (caller !== 'killed') expect(done).toBe(count);
    await service.completed(count);
    expect(service.paid.sort()).toEqual(many.sort());
    expect(service.idsAt('reserve').sort()).toEqual([...many, ...few].sort());
    expect(service.idsAt('pay')).toHaveLength(2 * count + FEW);
    expect((await wholeHealth(outage.mcp, { since })).at(-1)).toMatchObject({
      counts: { COMPLETED: count, FAILED: FEW, RUNNING: 0 },
      faults: FEW,
    });
  },
  LONG_MS,
);
