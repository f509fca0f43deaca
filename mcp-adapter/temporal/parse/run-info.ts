import { isList } from '../../../core/json.js';
import { UNDO_FAILED_MEMO_KEY } from '../../../core/label.js';
import { asInteger, asRecord, asText, type Loose } from '../../../core/loose.js';
import {
  ASKED_MEMO_KEY,
  MEMO_KEY,
  PATCHES,
  PROJECT_ATTRIBUTE,
  RETRIED_MEMO_KEY,
  STYLE_ATTRIBUTE,
} from '../../../core/names.js';
import type { ClosedStatus } from '../../trail/events.js';
import type { RunInfo } from '../run-info.js';
import { runStatus } from './enums.js';
import { memoField, millis, nameOf, payloadOf, type ValueReader } from './raw.js';

/** Where Temporal's SDKs list the patches that a run has taken. */
const PATCHES_ATTRIBUTE = 'TemporalChangeVersion';

function closedStatusOf(raw: unknown): ClosedStatus | undefined {
  const status = runStatus(raw);
  return status === 'UNSPECIFIED' || status === 'RUNNING' || status === 'PAUSED' ? undefined : status;
}

/** Reads a WorkflowExecutionInfo. */
export function parseRunInfo(raw: Loose, read: ValueReader): RunInfo {
  const attribute = (name: string): unknown =>
    payloadOf(asRecord(asRecord(raw.searchAttributes).indexedFields)[name], read)?.read();
  const scheduledAt = asText(attribute('TemporalScheduledStartTime'));
  const patches = attribute(PATCHES_ATTRIBUTE);
  return {
    executionId: asText(asRecord(raw.execution).workflowId) ?? '',
    runId: asText(asRecord(raw.execution).runId) ?? '',
    name: nameOf(raw.type) ?? 'unknown',
    taskQueue: asText(raw.taskQueue) ?? '',
    closedAs: closedStatusOf(raw.status),
    isPaused: runStatus(raw.status) === 'PAUSED',
    dueAt: millis(raw.executionTime),
    scheduledAt: scheduledAt === undefined ? undefined : Date.parse(scheduledAt) || undefined,
    marksRetries: isList(patches) && [PATCHES.marksRetries, PATCHES.effects].some((id) => patches.includes(id)),
    hasRetried: RETRIED_MEMO_KEY in asRecord(asRecord(raw.memo).fields),
    marksUndos: isList(patches) && patches.includes(PATCHES.effects),
    hasFailedUndo: UNDO_FAILED_MEMO_KEY in asRecord(asRecord(raw.memo).fields),
    hasAsked: ASKED_MEMO_KEY in asRecord(asRecord(raw.memo).fields),
    startedAt: millis(raw.startTime) ?? 0,
    closedAt: millis(raw.closeTime),
    historyLength: asInteger(raw.historyLength),
    firstRunId: asText(raw.firstRunId),
    rootId: asText(asRecord(raw.rootExecution).workflowId),
    memo: memoField(raw.memo, MEMO_KEY, read),
    jobLabels: { projectId: asText(attribute(PROJECT_ATTRIBUTE)), styleId: asText(attribute(STYLE_ATTRIBUTE)) },
  };
}
