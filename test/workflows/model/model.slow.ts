/**
 * Generated flows and histories, judged by the five laws. CONTRIBUTING.md says how to run other seeds.
 *
 * @maxConcurrency 16
 */
import { play } from './play.js';
import { startStage, type Stage } from './stage.js';

const { MODEL_SEED = 1, MODEL_CASES = 80, MODEL_STOP_AT } = process.env;
const seeds = Array.from({ length: Number(MODEL_CASES) }, (_, index) => Number(MODEL_SEED) + index);

let stage: Stage;
/** For break-laws.js, which needs only one failure that names its law. */
let hasStopped = false;
/** How often runs ended in each way, and plans had each hazard. */
const seen: Record<string, number> = {};

beforeAll(async () => {
  stage = await startStage();
});
afterAll(() => {
  if (process.env.MODEL_CASES) console.log(seen);
});

test.concurrent.each(seeds)(
  'seed %i keeps the laws',
  async (seed) => {
    if (hasStopped) throw new Error('Not played.');
    const { ledger } = await play(stage, seed).catch((error: Error) => {
      hasStopped ||= MODEL_STOP_AT !== undefined && error.message.startsWith(MODEL_STOP_AT);
      throw error;
    });
    for (const { status, error, hazards } of ledger.runs)
      for (const name of [error?.type === 'STALE' ? 'STALE' : status!, ...hazards]) seen[name] = (seen[name] ?? 0) + 1;
  },
  600_000,
);
