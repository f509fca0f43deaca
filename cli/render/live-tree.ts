import type { ShownStep } from '../../mcp-adapter/replies/steps.js';
import { isOpen } from '../../mcp-adapter/trail/step.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { isTerminal, printPainted } from '../output.js';
import { stepLines } from './tree.js';

const NO_WRAP = '\u001b[?7l';
const WRAP = '\u001b[?7h';

/** A step that has completed has an open substep while it is being undone. */
const isBusy = (step: ShownStep): boolean => isOpen(step) || step.substeps.some(isOpen);

/** Prints each step once it is over. On a terminal, the open ones are redrawn below. */
export class LiveTree {
  /** The steps that have been printed for good. */
  printed = 0;
  #liveRows = 0;

  /** @param steps Those after the ones printed. */
  update(steps: readonly ShownStep[], isFinal: boolean): void {
    // The latest step is held back, since a `recover` may still reopen it.
    const firstOpen = steps.findIndex(isBusy);
    const settled = firstOpen === -1 ? Math.max(0, steps.length - 1) : firstOpen;
    const over = isFinal ? steps.length : settled;
    const now = serverNow();
    this.clear();
    for (const step of steps.slice(0, over)) printPainted(stepLines(step, now).join('\n'));
    this.printed += over;
    if (!isTerminal) return;
    const live = steps
      .slice(over)
      .flatMap((step) => stepLines(step, now))
      .slice(-Math.max(1, process.stdout.rows - 2));
    // Rows that wrapped could not be counted, and so not erased.
    process.stdout.write(`${NO_WRAP}${live.map((line) => `${line}\n`).join('')}${WRAP}`);
    this.#liveRows = live.length;
  }

  clear(): void {
    if (this.#liveRows > 0) process.stdout.write(`\u001b[${this.#liveRows}A\u001b[J`);
    this.#liveRows = 0;
  }
}
