import { truncate } from '../../../core/json.js';
import { memoOf, type RunInfo } from '../../temporal/run-info.js';
import type { DiagnosisCode, Finding, WarningCode } from '../../trail/diagnosis/diagnosis.js';
import type { Execution } from '../../trail/execution.js';
import type { Verdict } from '../diagnosis/diagnoser.js';
import { offerOf, type Offer } from './batch-offer.js';
import { fingerprintOf } from './fingerprint.js';
import { buildOfFailure, firstFailureIn, flowVersionOf, retriedRunIds, type ErrorKey } from './first-failure.js';
import { errorTextOf } from './variants.js';

const SUMMARY_BYTES = 600;

export type GroupCode = DiagnosisCode | WarningCode;

/** What is kept of a faulty run, in about a kilobyte. Its history is not. */
export interface Member {
  readonly row: Pick<
    RunInfo,
    'executionId' | 'runId' | 'name' | 'startedAt' | 'closedAt' | 'labels' | 'searchAttributes'
  >;
  readonly rootId: string;
  readonly atFaultId: string;
  readonly workflowName: string;
  readonly taskQueue: string;
  readonly finding: Pick<Finding<GroupCode>, 'code' | 'summary' | 'since' | 'failedAt'>;
  readonly isClosed: boolean;
  /** Whether the cause is a task queue's, which workflows of any type may share. */
  readonly isOfQueue: boolean;
  /** Absent while the fault goes on with no trace of each time, as a missing worker or a failing workflow task does. */
  readonly lastSeen?: number;
  readonly error?: string;
  readonly errorKey?: ErrorKey;
  /** The one on which it last failed. */
  readonly worker?: string;
  /** The flow's version, or that worker's build. */
  readonly build?: string;
  readonly hasFlowVersion: boolean;
  /** The same for its first failure. */
  readonly firstBuild?: string;
  /** The last worker build that completed a workflow task of it. */
  readonly workedOn?: string;
  /** Set if an earlier run may have had the error first: when the execution began. */
  readonly retriedSince?: number;
  readonly offer?: Offer;
}

function retriedSince(row: RunInfo, execution: Execution): number | undefined {
  // A parent's retry may start its child afresh, and the child's history does not tell of that.
  const mayBeRetried = row.executionId === execution.id ? retriedRunIds(execution).length > 0 : row.closedAs;
  if (!mayBeRetried) return undefined;
  // The events that a reset copies keep their times.
  const starts = [execution.startedAt, execution.runs[0]?.start?.time, memoOf(row)?.before?.startedAt];
  return Math.min(...starts.filter((time) => time !== undefined));
}

export function memberOf(row: RunInfo, { execution, finding }: Verdict<GroupCode>): Member {
  const { code, summary, since, failedAt, failure, step, remedies = [], unserved } = finding;
  const { executionId, runId, name, startedAt, closedAt, labels, searchAttributes } = row;
  const errorKey = failure && { fingerprint: fingerprintOf(failure), path: step?.path };
  const first = errorKey && firstFailureIn(execution, errorKey);
  const build = code === 'NONDETERMINISM' ? failure?.[0]?.worker?.build : buildOfFailure(execution.run, failure);
  return {
    row: { executionId, runId, name, startedAt, closedAt, labels, searchAttributes },
    rootId: execution.rootId,
    atFaultId: execution.id,
    workflowName: execution.name,
    taskQueue: execution.taskQueue,
    finding: { code, summary: truncate(summary, SUMMARY_BYTES), since: first?.time ?? since, failedAt },
    isClosed: execution.close !== undefined,
    isOfQueue: unserved !== undefined,
    lastSeen: execution.taskFault ? undefined : failedAt,
    error: failure && errorTextOf(failure),
    errorKey,
    worker: failure?.[0]?.worker?.identity,
    build,
    hasFlowVersion: build !== undefined && build === flowVersionOf(execution.run),
    // History has no failure yet of a run that only a query has found broken.
    firstBuild: !first && code === 'NONDETERMINISM' ? build : first?.build,
    workedOn: execution.run.lastBuild,
    retriedSince: errorKey && retriedSince(row, execution),
    offer: offerOf(remedies, execution.rootId),
  };
}
