import { condition, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { CLOCK_SIGNAL, type ClockMove, type PendingTimer } from './protocol.js';

/** A run's view of its case's time. The test moves it to the next timer once every run of the case is idle. */
export class TestClock {
  readonly #timers = new Map<number, PendingTimer>();
  #lastId = 0;

  constructor(public now: number) {}

  get timers(): PendingTimer[] {
    return [...this.#timers.values()];
  }

  /** Replaces the run's clock with this one. Each run has its own globals. */
  install(): void {
    const RealDate = Date;
    const now = (): number => this.now;
    function TestDate(...args: unknown[]): Date {
      return Reflect.construct(RealDate, args.length > 0 ? args : [now()]) as Date;
    }
    const { parse, UTC, prototype } = RealDate;
    globalThis.Date = Object.assign(TestDate, { now, parse, UTC, prototype }) as unknown as DateConstructor;
    workflowInfo().startTime.setTime(this.now);
    setHandler(defineSignal<[ClockMove]>(CLOCK_SIGNAL), (move) => {
      this.now = move.now;
      for (const id of move.fires) this.#timers.delete(id);
    });
  }

  /** Can be cancelled, like a timer. */
  async until(at: number, isPause = false): Promise<void> {
    const id = ++this.#lastId;
    this.#timers.set(id, { id, at, isPause });
    try {
      await condition(() => !this.#timers.has(id));
    } finally {
      this.#timers.delete(id);
    }
  }
}
