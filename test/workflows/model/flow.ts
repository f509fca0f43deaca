/** Generates a flow, in a form that both definitions.ts and reference.ts read. */
import { randomFrom } from './random.js';

type Leaf = 'read' | 'write' | 'set' | 'approval' | 'wait' | 'sleep' | 'detach';
type Holder = 'group' | 'parallel' | 'list' | 'loop' | 'child';

/** The id of an earlier step, or `input` for what a child was given. Every value is text. */
export type Source = string;

export interface Step {
  /** `s` and a number, which rises in the order of the text and is unique across children. */
  id: string;
  kind: Leaf | Holder;
  /** Its input is the values of these, and then `version`, which an edit raises. */
  reads: Source[];
  version: number;
  /** It runs only if this value is low. */
  if?: Source;
  steps: Step[];
  /** What decides a list's items or ends a loop, or what a child returns. A list without one is fixed. */
  from?: Source;
  /** For a parallel, and for a list that runs several items at once. */
  isConcurrent?: boolean;
  attempts: number;
  /** Its `retry` has an `if`, which tries again after the errors that the default would not. */
  retryIf?: boolean;
  local?: boolean;
  /** Its calls go through a connection, whose tokens expire. */
  connection?: boolean;
  /** An agent makes this write or starts this child, as its tool. A person may have to approve that, and may correct it. */
  agent?: 'free' | 'approved' | 'corrected';
  undo?: boolean;
  check?: boolean;
  /** A `write` of its output. */
  store?: boolean;
  recover?: boolean;
  continueOnError?: boolean;
}

export interface Flow {
  steps: Step[];
  /** What its result is made of. */
  output: Source[];
  continuesAsNew: boolean;
  /** It has `debounce`, so its work is not in its first run, and its start comes after a rival's. */
  isDebounced: boolean;
  /** It has `onFull: latest`, and rivals may be started while it runs. */
  isLatest: boolean;
}

interface Scope {
  sources: Source[];
  depth: number;
  inLoop?: boolean;
  inList?: boolean;
  /** Signals go to the root and are taken in order, so waits are neither in a child nor side by side. */
  mayWait: boolean;
}

export const allSteps = (steps: Step[]): Step[] => steps.flatMap((step) => [step, ...allSteps(step.steps)]);

/** The ids that later steps can read. */
export const visibleIds = ({ id, kind, steps }: Step): string[] =>
  kind === 'list' || kind === 'child' ? [id] : [...steps.flatMap(visibleIds), id];

export const asksFirst = ({ agent }: Step) => agent === 'approved' || agent === 'corrected';

/** Turns some steps into their rarer kin. It draws apart, so that it leaves the shape of a seed's flow as it is. */
function vary(step: Step, seed: number): Step {
  const random = randomFrom('variant', seed, step.id);
  if (step.attempts > 1 && random.chance(0.3)) step.retryIf = true;
  if (step.kind === 'set' && random.chance(0.6)) step.kind = 'sleep';
  const isPlainWrite = step.kind === 'write' && !step.undo && !step.local && !step.check;
  if (isPlainWrite && random.chance(0.4)) step.kind = 'detach';
  if (step.kind !== 'detach' && random.chance(0.3)) step.connection = true;
  // An agent answers a failed check with another turn, and an undo of its own would not be for one call.
  const mayBeTool = step.kind === 'child' ? !step.check : step.kind === 'write' && isPlainWrite;
  if (mayBeTool && random.chance(0.3)) step.agent = random.pick(['free', 'approved', 'corrected'] as const);
  return step;
}

export function generateFlow(seed: number): Flow {
  const random = randomFrom('flow', seed);
  const size = random.between(3, 7);
  // Half the flows have twice as many checks, writes and ways to go on after a failure.
  const handling = random.pick([1, 2]);
  let count = 0;

  function kindFor({ depth, inLoop, inList, mayWait }: Scope): Step['kind'] {
    const nest = depth < 3 && count < size ? 1 : 0;
    return random.weighted({
      ...{ read: 4, write: 10, set: 1, approval: 2, wait: mayWait ? 3 : 0 },
      ...{ group: 5 * nest, parallel: 2 * nest, child: 4 * nest, list: inList ? 0 : 3 * nest },
      loop: inLoop ? 0 : 2 * nest,
    });
  }

  function sequence(scope: Scope, length: number): Step[] {
    const steps: Step[] = [];
    while (steps.length < length && (steps.length === 0 || count < size + 2))
      steps.push(step({ ...scope, sources: [...scope.sources, ...steps.flatMap(visibleIds)] }));
    return steps;
  }

  /** A flow ends in a plain call, which can fail after all the rest, and which shows the ledger that a child got there. */
  function body(scope: Scope, length: number): Step[] {
    const steps = sequence(scope, length);
    const reads = [random.pick(steps.flatMap(visibleIds))];
    return [
      ...steps,
      { id: `s${++count}`, kind: random.pick(['read', 'write']), reads, version: 0, steps: [], attempts: 1 },
    ];
  }

  function inside({ kind, isConcurrent }: Step, outer: Scope): Step[] {
    const scope = { ...outer, depth: outer.depth + 1, mayWait: outer.mayWait && !isConcurrent };
    if (kind === 'group') return sequence(scope, random.between(2, 3));
    if (kind === 'parallel') return [step(scope), step(scope)];
    if (kind === 'list') return sequence({ ...scope, inList: true }, random.between(1, 2));
    if (kind === 'loop') return sequence({ ...scope, inLoop: true }, random.between(1, 2));
    if (kind === 'child') return body({ ...scope, sources: ['input'], mayWait: false }, random.between(1, 2));
    return [];
  }

  function step(scope: Scope): Step {
    const kind = kindFor(scope);
    const maybe = (probability: number, ...kinds: Step['kind'][]) =>
      (kinds.includes(kind) && random.chance(probability)) || undefined;
    const source = (probability: number) =>
      scope.sources.length > 0 && random.chance(probability) ? random.pick(scope.sources) : undefined;
    const made: Step = {
      id: `s${++count}`,
      kind,
      reads: [source(0.7), source(0.2)].filter((each) => each !== undefined),
      version: 0,
      if: source(0.15),
      steps: [],
      isConcurrent: maybe(1, 'parallel') ?? maybe(0.5, 'list'),
      attempts: maybe(0.5, 'read', 'write', 'group', 'child') || maybe(0.3, 'parallel', 'list', 'loop') ? 2 : 1,
      undo: maybe(0.45, 'write') ?? maybe(0.15, 'group', 'child'),
      check: maybe(0.15 * handling, 'read', 'write', 'group', 'child'),
      store: maybe(0.12 * handling, 'read', 'write', 'group', 'child', 'approval'),
      recover:
        maybe(0.15 * handling, 'read', 'write', 'approval') ??
        maybe(0.25 * handling, 'group', 'child', 'parallel', 'loop'),
      continueOnError:
        maybe(0.15 * handling, 'read', 'write', 'approval') ??
        maybe(0.25 * handling, 'group', 'child', 'parallel', 'loop', 'list'),
    };
    if (made.attempts > 1) made.local = maybe(0.4, 'read', 'write');
    made.steps = inside(made, scope);
    if (kind === 'list') made.from = source(0.6);
    if (kind === 'loop' || kind === 'child') made.from = random.pick(made.steps.flatMap(visibleIds));
    return vary(made, seed);
  }

  const steps = body({ sources: [], depth: 0, mayWait: true }, random.between(2, 4));
  const limits = randomFrom('limits', seed);
  return {
    steps,
    output: steps.flatMap(visibleIds),
    continuesAsNew: random.chance(0.2),
    isDebounced: limits.chance(0.15),
    isLatest: limits.chance(0.15),
  };
}

/** One line for each step. */
export function outline(steps: Step[], indent = ''): string[] {
  return steps.flatMap(({ id, kind, steps: inner, ...keys }) => [
    `${indent}${id} ${kind} ${JSON.stringify(keys)}`,
    ...outline(inner, `${indent}  `),
  ]);
}
