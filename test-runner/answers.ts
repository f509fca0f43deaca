import type { Problem } from '../workflows/language/definition/problems.js';
import { matchesPath } from '../workflows/testing/paths.js';
import type { Entry } from './test-file.js';

const indexesIn = ({ pattern }: Entry<unknown>): number => pattern.split('[').length - 1;

/** A case's stubs, decisions or signals, as the run uses them up. */
export class Answers<Value> {
  readonly #timesUsed = new Map<Entry<Value>, number>();

  constructor(private readonly entries: readonly Entry<Value>[]) {}

  /** `each[2]/hold` wins over `hold`. */
  entryFor(path: string): Entry<Value> | undefined {
    return this.entries
      .filter(({ pattern }) => matchesPath(pattern, path))
      .sort((a, b) => indexesIn(b) - indexesIn(a))[0];
  }

  /** Undefined when the path has no entry, or its list has run out. */
  take(path: string): { readonly value: Value } | undefined {
    const entry = this.entryFor(path);
    if (!entry) return undefined;
    const times = this.#timesUsed.get(entry) ?? 0;
    const index = entry.isList ? times : 0;
    if (index >= entry.values.length) return undefined;
    this.#timesUsed.set(entry, times + 1);
    return { value: entry.values[index] as Value };
  }

  /**
   * An unused answer is reported in two cases: its name may be a typo that only a run could show, or it holds the
   * failure that the case was written to test.
   */
  unused(isFailure: (value: Value) => boolean): Problem[] {
    return this.entries.flatMap((entry): Problem[] => {
      const { key, at, values, hasKnownNames } = entry;
      const times = this.#timesUsed.get(entry) ?? 0;
      const firstFailure = values.findIndex(isFailure);
      if (firstFailure >= times)
        return [{ at, isKey: true, message: `The run never reached the failure that is given for "${key}".` }];
      const mayBeMistaken = !hasKnownNames || indexesIn(entry) > 0;
      return times === 0 && mayBeMistaken
        ? [{ at, isKey: true, message: `The run had no "${key}". Check the name, or remove it.` }]
        : [];
    });
  }
}
