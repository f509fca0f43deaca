/**
 * How undos cross continue-as-new. In memory, the undos of a `forEach` all point at the same outputs. JSON would
 * give each a copy, so an undo carries only the fields that it reads, and a large value is stored once.
 */
import { isRecord, mapValues, ownValue } from '../../core/json.js';
import type { Definition } from '../language/definition/schema.js';
import { allNodes } from '../language/definition/walk.js';
import type { StepResult } from '../resume-format.js';
import type { DueUndo, InterpreterState } from '../run-state.js';
import { referencesIn } from './undo.js';

/** Below this many characters of JSON, a value is cheaper to repeat than to refer to. */
const MIN_SHARED = 100;

type KeyPath = readonly string[];

const below = (paths: readonly KeyPath[], key: string): KeyPath[] =>
  paths.filter(([first]) => first === key).map((path) => path.slice(1));

/** A value with only the parts that are on one of the paths. */
function narrowed(value: unknown, paths: readonly KeyPath[]): unknown {
  if (!isRecord(value) || paths.some((path) => path.length === 0)) return value;
  // Key names are kept where a key is missing, since the error lists the keys that exist.
  const keepsNames = paths.some(([key = '']) => !Object.hasOwn(value, key));
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => {
      const inner = below(paths, key);
      if (inner.length > 0) return [[key, narrowed(item, inner)]];
      return keepsNames ? [[key, null]] : [];
    }),
  );
}

function narrowedResult(result: StepResult, paths: readonly KeyPath[]): StepResult {
  if (result.status === 'FAILED' || paths.some((path) => path.length === 0)) return result;
  const ofOutput = below(paths, 'output');
  return { status: result.status, output: ofOutput.length > 0 ? narrowed(result.output, ofOutput) : undefined };
}

/** A value as an undo carries it: itself, or its index among the shared values. */
type Carried = { readonly value: unknown } | { readonly index: number };

class SharedValues {
  readonly values: unknown[] = [];
  readonly #indexByJson = new Map<string, number>();
  /** A cache, so that one output is not narrowed and serialized again for each item. */
  readonly #byReader = new Map<string, Map<unknown, Carried>>();

  /** @param reader Names the undo and its variable, which decide what `narrow` keeps. */
  carry(reader: string, whole: unknown, narrow: () => unknown): Carried {
    const known = this.#byReader.get(reader) ?? new Map<unknown, Carried>();
    this.#byReader.set(reader, known);
    const carried = known.get(whole) ?? this.#store(narrow());
    known.set(whole, carried);
    return carried;
  }

  #store(value: unknown): Carried {
    const json = JSON.stringify(value ?? null);
    if (json.length < MIN_SHARED) return { value };
    const index = this.#indexByJson.get(json) ?? this.values.push(value) - 1;
    this.#indexByJson.set(json, index);
    return { index };
  }
}

function split<T>(record: Record<string, Carried>): { own: Record<string, T>; shared?: Record<string, number> } {
  const entries = Object.entries(record);
  const own = entries.flatMap(([name, each]) => ('value' in each ? [[name, each.value as T] as const] : []));
  const shared = entries.flatMap(([name, each]) => ('index' in each ? [[name, each.index] as const] : []));
  return { own: Object.fromEntries(own), shared: shared.length > 0 ? Object.fromEntries(shared) : undefined };
}

/** The undos in the form that the next run gets. This run's own are not changed, since it may have to continue. */
export function packUndos(
  definition: Definition,
  undos: InterpreterState['undos'],
): Pick<InterpreterState, 'undos' | 'undoValues'> {
  const handlers = Object.fromEntries(allNodes(definition).flatMap(({ id, undo }) => (id && undo ? [[id, undo]] : [])));
  const shared = new SharedValues();
  const packed = mapValues(undos, (due): DueUndo => {
    const handler = ownValue(handlers, due.id);
    if (!handler) return due;
    const read = referencesIn(handler);
    const ofSteps = below(read, 'steps');
    // `steps` with no literal key, as in `steps[name]`, may read all of any step.
    const ofStep = (id: string): KeyPath[] => (ofSteps.some((path) => path.length === 0) ? [[]] : below(ofSteps, id));
    const results = split<StepResult>(
      mapValues(due.results, (result, id) =>
        shared.carry(`${due.id} steps.${id}`, result, () => narrowedResult(result, ofStep(id))),
      ),
    );
    const locals = split(
      mapValues(due.locals, (value, name) =>
        shared.carry(`${due.id} ${name}`, value, () => narrowed(value, below(read, name))),
      ),
    );
    return {
      ...due,
      results: results.own,
      locals: locals.own,
      sharedResults: results.shared,
      sharedLocals: locals.shared,
    };
  });
  return { undos: packed, undoValues: shared.values };
}

/** Gives each undo its values again. */
export function unpackUndos({ undoValues, ...state }: InterpreterState): InterpreterState {
  if (!undoValues) return state;
  const undos = mapValues(state.undos, ({ sharedResults = {}, sharedLocals = {}, ...due }) => ({
    ...due,
    results: { ...due.results, ...mapValues(sharedResults, (index) => undoValues[index] as StepResult) },
    locals: { ...due.locals, ...mapValues(sharedLocals, (index) => undoValues[index]) },
  }));
  return { ...state, undos };
}
