import type { Definition } from '../../workflows/definition/schema.js';
import type { Loaded } from '../../workflows/interpreter/start.js';
import { newState, type State } from '../../workflows/interpreter/state.js';
import { own } from '../../workflows/json.js';
import type { Execution } from '../trail/execution.js';
import { record } from '../trail/raw.js';
import { fetchValue } from './decode.js';
import type { Temporal } from './temporal.js';

export interface Stored {
  readonly input: unknown;
  /** As it was when the run began. */
  readonly state: State;
  readonly definition: Definition;
}

/** What an interpreted run was started with. Undefined for any other run, and for one that cannot be decoded. */
export async function storedState({ payloads }: Temporal, { run, name }: Execution): Promise<Stored | undefined> {
  if (!run.isInterpreted) return undefined;
  const values = run.loaded ? [run.loaded] : (run.start?.input ?? []);
  const [first, second] = await Promise.all(values.map(async (value) => (await fetchValue(payloads, value)).read()));
  const loaded = first as Loaded;
  const state = run.loaded ? newState({ plan: loaded.plan, seed: run.start?.originalRunId ?? '' }) : (second as State);
  const flow = own(record(record(record(state).plan).flows) as State['plan']['flows'], name);
  return flow && { input: run.loaded ? loaded.input : first, state, definition: flow.definition };
}
