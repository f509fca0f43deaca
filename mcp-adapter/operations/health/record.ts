/** What is kept of an examined run. It is small, and holds no history. */
import type { RunInfo } from '../../temporal/run-info.js';
import type { WarningCode } from '../../trail/diagnosis/diagnosis.js';
import type { Status } from '../../trail/execution.js';
import { recordedErrorOf } from '../../trail/failure.js';
import type { Verdict } from '../diagnosis/diagnoser.js';
import { causeOf } from './groups.js';
import { memberOf, type GroupCode, type Member } from './member.js';
import type { UncheckedReason } from './unchecked.js';

/** A fault or a warning of one run. */
export interface Problem {
  readonly cause: string;
  readonly member: Member;
  /** Those of its error and of each cause of that, for `ignore`. */
  readonly errorTypes: readonly string[];
}

export interface RunRecord {
  readonly row: RunInfo;
  /** Absent if the run could not be read. Then nothing is known of it, and `unchecked` says so. */
  readonly status?: Status;
  readonly fault?: Problem;
  readonly warnings: readonly Problem[];
  readonly unchecked: readonly UncheckedReason[];
  readonly approvalSince?: number;
}

export function recordOf(namespace: string, row: RunInfo, judgement: Judgement): RunRecord {
  const { status, fault, warnings = [], unchecked = [], historyLength = row.historyLength } = judgement;
  const problemOf = (verdict: Verdict<GroupCode>): Problem => {
    const error = verdict.finding.failure && recordedErrorOf(verdict.finding.failure);
    return {
      cause: causeOf(namespace, verdict),
      member: memberOf(row, verdict),
      errorTypes: error ? [error, ...error.causes].map(({ type }) => type) : [],
    };
  };
  return {
    // A memo points into the buffer of its whole page.
    row: { ...row, historyLength, memo: undefined },
    status,
    fault: fault && problemOf(fault),
    warnings: warnings.map(problemOf),
    unchecked,
    approvalSince: judgement.approvalSince,
  };
}

/** What was found in one run. It holds histories, so keep a `RunRecord` of it instead. */
export interface Judgement {
  /** Absent if the run could not be read. */
  readonly status?: Status;
  readonly fault?: Verdict;
  readonly warnings?: readonly Verdict<WarningCode>[];
  readonly unchecked?: readonly UncheckedReason[];
  /** When the oldest approval that it waits for was asked. Known only if its history was read. */
  readonly approvalSince?: number;
  /** Of an open run, for which a list does not give it. */
  readonly historyLength?: number;
}
