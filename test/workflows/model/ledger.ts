/** All that the world outside Steptrail saw of one case, in order. */
import { isWithin, mayName } from './addresses.js';

/**
 * `store` is a step's `write`, `took` tells which signal a wait took, and `turn` is a model's answer to its tool's result.
 * An approval is entered by the caller.
 */
export type Role = 'read' | 'write' | 'store' | 'recover' | 'undo' | 'check' | 'took' | 'approval' | 'turn';

export interface Entry {
  /** Its place among the entries. */
  n: number;
  /** 0 for the first run, and then the number of the retry. */
  round: number;
  at: string;
  role: Role;
  input: string;
  key?: string;
  /** A call whose answer is `lost` has had its effect. A `refused` one has not. */
  outcome: 'answered' | 'lost' | 'refused';
  answer?: string;
  /** Answered during a cancellation, so that the worker may have hung up first. */
  mayBeUnheard?: boolean;
  /** Refused for its token. The entry is removed if the call comes again with its key. */
  hasExpired?: boolean;
}

export interface Run {
  /** What its retry was given. */
  repeat: string[];
  keep: string[];
  isEdited: boolean;
  /** What the dry run said: the paths from the root, and the codes. */
  planned: string[];
  hazards: string[];
  status?: string;
  result?: unknown;
  error?: { type: string; message: string };
  /** Where it completed: what its diagnosis says that failed attempts have left. */
  leftBehind?: string;
}

/** Another start of the case's flow. */
export interface Rival {
  name: string;
  executionId: string;
  /** The round during which it was started, or -1 for the one before the case's own start. */
  round: number;
  /** Whether a later start got its execution. */
  isReplaced?: boolean;
}

export class Ledger {
  entries: Entry[] = [];
  runs: Run[] = [];
  /** Those that Steptrail acknowledged. */
  signals: { value: string; round: number }[] = [];
  /** The approvals at which a run was stopped before anyone had decided. */
  undecided: { at: string; round: number }[] = [];
  rivals: Rival[] = [];
  /** The rivals that ran, in order, each with the place of the next entry. */
  rivalRuns: { name: string; before: number }[] = [];
  /** The addresses of calls that lacked their connection's token. */
  unauthorized: string[] = [];
  #count = 0;

  get round() {
    return this.runs.length - 1;
  }

  add(entry: Omit<Entry, 'n' | 'round'>): Entry {
    this.entries.push({ n: this.#count++, round: this.round, ...entry });
    return this.entries.at(-1)!;
  }

  addRivalRun(name: string) {
    this.rivalRuns.push({ name, before: this.#count });
  }

  remove(entry: Entry) {
    this.entries.splice(this.entries.indexOf(entry), 1);
  }

  /** The writes on the way forward that had their effect. */
  get effects() {
    return this.entries.filter(
      ({ role, outcome }) => ['write', 'store', 'recover'].includes(role) && outcome !== 'refused',
    );
  }

  /** The first undo of its step, or of one around it, that had its effect afterwards. */
  undoOf({ at, n }: Entry) {
    return this.entries.find(
      (undo) => undo.role === 'undo' && undo.outcome !== 'refused' && undo.n > n && isWithin(at, undo.at),
    );
  }

  /** Whether a later retry, up to that of a round, had the caller name it in `repeat`. */
  wasRepeated({ at, role, round }: Entry, until = this.round) {
    const names = (path: string) =>
      path.endsWith('/recover') ? role === 'recover' && mayName(path, at) : mayName(path, at, true);
    return this.runs.slice(round + 1, until + 1).some(({ repeat }) => repeat.some(names));
  }

  /** Whether the caller has since accepted a hazard, for a plan that named it. */
  wasAccepted({ at, round }: Entry, code: string) {
    return this.runs
      .slice(round + 1)
      .some(({ hazards, planned }) => hazards.includes(code) && planned.some((path) => mayName(path, at)));
  }

  toString() {
    return this.runs
      .flatMap(({ status, result, error, ...retry }, round) => [
        `Run ${round} ${round > 0 ? JSON.stringify(retry) : ''}`,
        ...this.entries
          .filter((entry) => entry.round === round)
          .map(
            ({ n, at, role, input, key, outcome, answer }) =>
              `  ${n} ${role} ${at} (${input}) ${key ? `key ${key.slice(-6)} ` : ''}${outcome} ${answer ?? ''}`,
          ),
        `  ${status ?? 'open'} ${String(result ?? error?.message ?? '')}`,
      ])
      .concat(`Signals ${JSON.stringify(this.signals)}`, `Rivals ${JSON.stringify([this.rivals, this.rivalRuns])}`)
      .join('\n');
  }
}

/** A law that did not hold. */
export class Violation extends Error {
  constructor(law: 1 | 2 | 3 | 4 | 5 | 'plan' | 'order' | 'connection', message: string) {
    super(`${typeof law === 'string' ? `The ${law}` : `Law ${law}`} is broken: ${message}`);
  }
}
