import { ownValue } from '../../core/json.js';
import { asRecord } from '../../core/loose.js';
import type { Definition } from '../../workflows/language/definition/schema.js';
import type { InterpreterState, LoadedFlow, Plan } from '../../workflows/run-state.js';
import type { PayloadDecoder } from '../temporal/decode.js';
import type { Execution } from '../trail/execution.js';

export interface StoredRun {
  readonly input: unknown;
  readonly plan: Plan;
  readonly definition: Definition;
  /** As it was when the run began. A run that was started by name was given none. */
  readonly state?: InterpreterState;
  readonly keysCoverInput?: true;
}

/** What an interpreted run was started with. Undefined for any other run, and for one that cannot be decoded. */
export async function storedState(
  decoder: PayloadDecoder,
  { run, name }: Pick<Execution, 'run' | 'name'>,
): Promise<StoredRun | undefined> {
  if (!run.isInterpreted) return undefined;
  const values = run.loadedFlow ? [run.loadedFlow] : (run.start?.input ?? []);
  const [first, second] = await Promise.all(values.map(async (value) => (await decoder.fetch(value)).read()));
  const state = second as InterpreterState | undefined;
  const { input, plan, keysCoverInput } = run.loadedFlow ? (first as LoadedFlow) : { ...state, input: first };
  const flow = ownValue(asRecord(asRecord(plan).flows) as Plan['flows'], name);
  return plan && flow && { input, plan, definition: flow.definition, state, keysCoverInput };
}
