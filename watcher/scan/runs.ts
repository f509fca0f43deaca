/** What the watcher knows of each execution, and how old that knowledge is. It does no I/O. */
import type { RunRecord } from '../../mcp-adapter/operations/health/record.js';
import type { RunInfo } from '../../mcp-adapter/temporal/run-info.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { Agenda, type Reason } from './agenda.js';
import { spread } from './spread.js';

/** A closed run keeps its cause active for this long after it failed. */
const FAILURE_LASTS_MS = 3_600_000;
const YOUNG_MS = 20_000;
/** A run that cannot be read for this long no longer keeps other runs' causes from resolving. */
const UNREAD_BLOCKS_MS = 300_000;
const OPEN: readonly RunRecord['status'][] = ['RUNNING', 'RETRYING_AFTER_ERROR', 'CONTINUED_AS_NEW'];

/** Times are by this machine's clock. */
export interface WatchedRun {
  /** The list row of its latest run. */
  row: RunInfo;
  /** Whether it may wait for an approval, which only its history shows. */
  mayAsk: boolean;
  listedAt: number;
  /** When the last examination that could read it began. */
  examinedAt?: number;
  /** Also absent when a later run has replaced this one. */
  record?: RunRecord;
  /** Set while it cannot be read: the first and the last try that failed. */
  unread?: { readonly since: number; readonly until: number };
  /** What happened to it before this time is known. */
  knownUntil: number;
}

/** The cause of its fault, unless it closed too long ago to count. */
export function liveCauseOf({ record }: WatchedRun): string | undefined {
  const isOld = (record?.row.closedAt ?? Infinity) < serverNow() - FAILURE_LASTS_MS;
  return isOld ? undefined : record?.fault?.cause;
}

function isLater(row: RunInfo, known: RunInfo): boolean {
  if (row.runId === known.runId) return row.closedAs !== undefined && known.closedAs === undefined;
  return row.startedAt > known.startedAt || (row.startedAt === known.startedAt && row.closedAs === undefined);
}

/** A failed replay still counts until a worker has tried the task again. */
function withUntestedFault(record: RunRecord | undefined, last: RunRecord | undefined): RunRecord | undefined {
  const isUntested = record?.unchecked.includes('NO_WORKER_ANSWERED') === true && !record.fault;
  return isUntested && last?.fault?.member.finding.code === 'NONDETERMINISM'
    ? { ...record, fault: last.fault }
    : record;
}

/** A memo points into the buffer of its whole page, so it is not kept. */
const withoutMemo = (row: RunInfo): Pick<WatchedRun, 'row' | 'mayAsk'> => ({
  row: { ...row, memo: undefined },
  mayAsk: row.memo !== undefined || row.hasAsked,
});

export class WatchedRuns {
  readonly #runs = new Map<string, WatchedRun>();
  readonly #agenda = new Agenda<WatchedRun>();
  /** When the last full list began. */
  #listedAt = -Infinity;
  #outageAt = -Infinity;

  get all(): WatchedRun[] {
    return [...this.#runs.values()];
  }

  /** Every run has been examined since this time. -Infinity until there is such a time. */
  get fullScanSince(): number {
    return this.all.reduce((oldest, { knownUntil }) => Math.min(oldest, knownUntil), this.#listedAt);
  }

  /** As `fullScanSince`, but a failed try counts for a run that has long been unreadable. Its own last fault stands. */
  get triedSince(): number {
    const triedUntil = ({ knownUntil, unread }: WatchedRun): number =>
      unread && unread.until - Math.max(unread.since, this.#outageAt) >= UNREAD_BLOCKS_MS ? unread.until : knownUntil;
    return this.all.reduce((oldest, run) => Math.min(oldest, triedUntil(run)), this.#listedAt);
  }

  /**
   * Records a full list of the runs that are open or ended badly.
   * @param isWhole Whether the list agrees with Temporal's count. Only then are the runs that it lacks forgotten.
   */
  noteAll(open: readonly RunInfo[], closed: readonly RunInfo[], beganAt: number, isWhole: boolean): void {
    // At startup, a day's backlog of failures must not delay one that happens now.
    const ofClosed = this.#listedAt === -Infinity ? 'closed' : 'changed';
    for (const row of spread(open)) this.#note(row, 'open', beganAt);
    for (const row of closed) this.#note(row, ofClosed, beganAt);
    if (!isWhole) return;
    this.#listedAt = beganAt;
    for (const [executionId, run] of this.#runs) {
      // Lists lag, so only an examination ends the fault of an open run.
      if (run.listedAt >= beganAt || (run.record?.fault && OPEN.includes(run.record.status))) continue;
      this.#runs.delete(executionId);
      this.#agenda.remove(run);
    }
  }

  /** Records runs that have just started or ended. */
  noteRecent(rows: readonly RunInfo[], now: number): void {
    for (const row of rows) {
      // A run that completed matters only as the end, or the retry, of a fault.
      const isIrrelevant = row.closedAs === 'COMPLETED' && !this.#runs.get(row.executionId)?.record?.fault;
      if (!isIrrelevant && row.closedAs !== 'CONTINUED_AS_NEW')
        this.#note(row, row.closedAs ? 'changed' : 'young', now);
    }
  }

  /** The run to examine now, if any is due. Each must come back through `noteExamined` or `noteUnread`. */
  take(now: number): WatchedRun | undefined {
    return this.#agenda.take(now);
  }

  /** @param row The one that was examined. A list may have given a later one since. */
  noteExamined(run: WatchedRun, row: RunInfo, record: RunRecord | undefined, beganAt: number, now: number): void {
    if (beganAt < (run.examinedAt ?? -Infinity)) return;
    const isOpen = OPEN.includes(record?.status);
    // Any later run of a closed execution shows up in a list.
    const isSettled = row === run.row && !isOpen;
    Object.assign(run, {
      record: withUntestedFault(record, run.record),
      examinedAt: beganAt,
      unread: undefined,
      knownUntil: isSettled ? Infinity : beganAt,
    });
    const isYoung = isOpen && serverNow() - row.startedAt < YOUNG_MS && !record?.fault;
    this.#putBack(run, isSettled ? ['closed'] : isYoung ? ['young', 'open'] : ['open'], now);
  }

  /** For a run that could not be read. Its last record is kept, and gets older. */
  noteUnread(run: WatchedRun, now: number): void {
    run.unread = { since: run.unread?.since ?? now, until: now };
    this.#putBack(run, ['open'], now);
  }

  /** Tries that failed up to now may be Temporal's doing, so each run that they left unread must be tried again. */
  noteOutage(now: number): void {
    this.#outageAt = now;
  }

  #putBack(run: WatchedRun, reasons: Exclude<Reason, 'changed'>[], now: number): void {
    if (this.#runs.get(run.row.executionId) === run) this.#agenda.putBack(run, reasons, liveCauseOf(run), now);
  }

  #note(row: RunInfo, reason: Reason, now: number): void {
    const known = this.#runs.get(row.executionId);
    const run = known ?? { ...withoutMemo(row), listedAt: now, knownUntil: Infinity };
    run.listedAt = Math.max(run.listedAt, now);
    if (known && !isLater(row, known.row)) return;
    // The last list did not have this run, so nothing before that list is missed.
    Object.assign(run, withoutMemo(row), { knownUntil: Math.min(run.knownUntil, this.#listedAt) });
    this.#runs.set(row.executionId, run);
    this.#agenda.add(run, run.record?.fault ? 'changed' : reason);
    // A flood of new runs must not keep one of them from its turn in the scan.
    if (reason === 'young') this.#agenda.add(run, 'open');
  }
}
