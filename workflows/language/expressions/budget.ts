import { LIMITS } from '../../../core/limits.js';
import { followsCurrentRules } from '../../current-rules.js';
import { BudgetExceeded } from './errors.js';

const CHARACTERS_PER_OPERATION = 64;

/** Counts work, so that an expression ends at the same point on every host and on replay. */
export class Budget {
  /** What all the expressions of a run have spent. Temporal evaluates this module anew for each run. */
  static spentByRun = 0;
  /** The patterns whose compiling has been paid for. */
  readonly patterns = new Set<string>();
  readonly #countsSlowWork = followsCurrentRules();
  #left: number = LIMITS.expressionOperations;

  spend(operations: number): void {
    Budget.spentByRun += operations;
    this.#left -= operations;
    if (this.#left < 0)
      throw new BudgetExceeded(`it takes more than the limit of ${LIMITS.expressionOperations} operations`);
  }

  /** Text is handled natively, so many characters count as one operation. */
  spendText(characters: number): void {
    this.spend(characters / CHARACTERS_PER_OPERATION);
  }

  /** A text is searched for a secret's mask before it is tested, however soon the test itself would end. */
  spendMaskSearch(value: unknown): void {
    if (typeof value === 'string') this.spendSlowWork(Math.floor(value.length / CHARACTERS_PER_OPERATION));
  }

  /** For work that earlier releases did not count. Their runs must still come to the same results. */
  spendSlowWork(operations: number): void {
    if (this.#countsSlowWork) this.spend(operations);
  }
}
