import { mapLimited } from '../../../core/map-limited.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';
import type { Examiner } from './examiner.js';
import type { RunRecord } from './record.js';
import { scan, type Slice } from './scan.js';

/** How long after the scan's own time the rechecks may go on. Those that are not reached stay unchecked. */
const RECHECK_MS = 8000;

export interface ExaminedRuns {
  /** One for each execution. */
  readonly records: readonly RunRecord[];
  /** Every row that was visited, those of superseded runs too. */
  readonly rows: readonly RunInfo[];
  readonly left: Slice[];
}

/** Examines the runs of the slices until a time or a number, and then again those that should not have been passed over. */
export async function examineRuns(
  visibility: Visibility,
  examiner: Examiner,
  slices: readonly Slice[],
  { until, limit = Infinity }: { readonly until: number; readonly limit?: number },
): Promise<ExaminedRuns> {
  const rows: RunInfo[] = [];
  // A run that closes during the scan is listed both as open and as closed.
  const records = new Map<string, RunRecord>();
  const examine = async (row: RunInfo): Promise<void> => {
    const record = await examiner.examine(row);
    if (record && (record.status || !records.has(row.executionId))) records.set(row.executionId, record);
  };
  const visit = (row: RunInfo): Promise<void> => {
    rows.push(row);
    return examine(row);
  };
  const left = await scan(visibility, slices, visit, () => Date.now() > until || rows.length >= limit);

  // A history that is read in the first round may fail to replay, which calls for a second.
  for (let round = 0; round < 2; round++) {
    await mapLimited([...records.values()], async (record) => {
      if (examiner.needsRecheck(record) && Date.now() < until + RECHECK_MS) await examine(record.row);
    });
  }
  return { records: [...records.values()], rows, left };
}
