import { isList } from '../../../core/json.js';
import { UNDO_FAILED_MEMO_KEY } from '../../../core/label.js';
import { asInteger, asRecord, asRecords, asText, type Loose } from '../../../core/loose.js';
import {
  ASKED_MEMO_KEY,
  LABELS_ATTRIBUTE,
  MEMO_KEY,
  PROJECT_ATTRIBUTE,
  RETRIED_MEMO_KEY,
  STYLE_ATTRIBUTE,
} from '../../../core/names.js';
import { PATCHES, RECORDED_CHOICES } from '../../../core/patches.js';
import { labelsOfItems } from '../../../core/run-labels.js';
import type { ClosedStatus } from '../../trail/events.js';
import type { RunInfo, RunWithMemo, StatusCounts } from '../run-info.js';
import { runStatus } from './enums.js';
import { memoField, millis, nameOf, payloadOf, versionOf, type ValueReader } from './raw.js';

/** Where Temporal's SDKs list the patches that a run has taken. */
const PATCHES_ATTRIBUTE = 'TemporalChangeVersion';

/** Temporal sets these itself. Of them, only the id of a run's schedule is a name that a user chose. */
const OWN_ATTRIBUTE = /^(BuildIds$|BinaryChecksums$|Temporal(?!ScheduledById$))/;

const OWN_MEMO_KEY = /^steptrail($|[A-Z])/;

/** An item of `BuildIds` that names a build. The list also has markers, such as a bare `unversioned`. */
const LISTED_BUILD = /^(?:un)?versioned:(.+)$/s;

function itemsOf(list: unknown, pattern: RegExp): string[] {
  return (isList(list) ? list : []).flatMap((item) => pattern.exec(String(item))?.[1] ?? []);
}

function listedBuilds(attribute: (name: string) => unknown): string[] {
  const builds = itemsOf(attribute('BuildIds'), LISTED_BUILD);
  return builds.length > 0 ? builds : itemsOf(attribute('BinaryChecksums'), /(.+)/s);
}

/** Describe says which worker came last. A list row has only the builds in the order in which each first came. */
function buildIdOf(raw: Loose, attribute: (name: string) => unknown): string | undefined {
  return (
    versionOf(asRecord(raw.versioningInfo).deploymentVersion) ??
    // Newer servers put a colon between the deployment's name, which has neither a colon nor a dot, and the build.
    asText(attribute('TemporalWorkerDeploymentVersion'))?.replace(/[:.]/, '.') ??
    asText(asRecord(raw.mostRecentWorkerVersionStamp).buildId) ??
    listedBuilds(attribute).at(-1)
  );
}

function closedStatusOf(raw: unknown): ClosedStatus | undefined {
  const status = runStatus(raw);
  return status === 'UNSPECIFIED' || status === 'RUNNING' || status === 'PAUSED' ? undefined : status;
}

/** Reads a WorkflowExecutionInfo. */
export function parseRunInfo(raw: Loose, read: ValueReader): RunInfo {
  const attributes = asRecord(asRecord(raw.searchAttributes).indexedFields);
  const attribute = (name: string): unknown => payloadOf(attributes[name], read)?.read();
  const usersNames = Object.keys(attributes).filter((name) => !OWN_ATTRIBUTE.test(name) && name !== LABELS_ATTRIBUTE);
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
    takesSlot: isList(patches) ? patches.includes(RECORDED_CHOICES.slots) : undefined,
    hasRetried: RETRIED_MEMO_KEY in asRecord(asRecord(raw.memo).fields),
    marksUndos: isList(patches) && patches.includes(PATCHES.effects),
    hasFailedUndo: UNDO_FAILED_MEMO_KEY in asRecord(asRecord(raw.memo).fields),
    hasAsked: ASKED_MEMO_KEY in asRecord(asRecord(raw.memo).fields),
    startedAt: millis(raw.startTime) ?? 0,
    closedAt: millis(raw.closeTime),
    historyLength: asInteger(raw.historyLength),
    firstRunId: asText(raw.firstRunId),
    rootId: asText(asRecord(raw.rootExecution).workflowId),
    parentId: asText(asRecord(raw.parentExecution).workflowId),
    buildId: buildIdOf(raw, attribute),
    firstBuildId: listedBuilds(attribute)[0] ?? buildIdOf(raw, attribute),
    labels: labelsOfItems(attribute(LABELS_ATTRIBUTE)),
    searchAttributes: Object.fromEntries(usersNames.sort().map((name) => [name, attribute(name)])),
    memo: memoField(raw.memo, MEMO_KEY, read),
    jobLabels: { projectId: asText(attribute(PROJECT_ATTRIBUTE)), styleId: asText(attribute(STYLE_ATTRIBUTE)) },
  };
}

/** Each payload that is read goes through the codecs, so a memo's other fields are read only for those who need them. */
export function parseRunWithMemo(raw: Loose, read: ValueReader): RunWithMemo {
  const fields = Object.entries(asRecord(asRecord(raw.memo).fields)).filter(([key]) => !OWN_MEMO_KEY.test(key));
  return {
    ...parseRunInfo(raw, read),
    usersMemo: Object.fromEntries(fields.map(([key, value]) => [key, read(value)])),
  };
}

/** Reads the groups of a count by ExecutionStatus. */
export function parseStatusCounts(groups: readonly Loose[], read: ValueReader): StatusCounts {
  const counts: Partial<Record<keyof StatusCounts, number>> = {};
  for (const { groupValues, count } of groups) {
    const status = closedStatusOf(payloadOf(asRecords(groupValues)[0], read)?.read()) ?? 'RUNNING';
    counts[status] = (counts[status] ?? 0) + asInteger(count);
  }
  return counts;
}
