/** Faults that have one cause. */
import { z } from 'zod';
import { SteptrailError } from '../../../core/errors.js';
import { clip } from '../../../core/json.js';
import { sha256 } from '../../../project/hash.js';
import { serverNow } from '../../../project/server-clock.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { DiagnosisCode, Finding } from '../../trail/diagnosis/diagnosis.js';
import type { BatchAction, Remedy } from '../../trail/diagnosis/remedies.js';
import { recordedErrorOf } from '../../trail/failure.js';
import { hideCredentialsInText } from '../../trail/hide-credentials.js';
import type { Verdict } from '../diagnosis/diagnoser.js';
import { fromToken, toToken } from './token.js';

export const MOST_EXAMPLES = 10;

/** Two errors have one cause when they differ only in ids and numbers. A status code is not such a number. */
function withoutIds(message: string): string {
  return clip(message, 300).replace(/\b[45]\d\d\b|[\w-]*\d[\w-]*/g, (word, at: number, whole: string) => {
    const isStatusCode = /^[45]\d\d$/.test(word) && /(answered|status|code|HTTP):? $/i.test(whole.slice(0, at));
    return isStatusCode ? word : '#';
  });
}

/** The same for all faults of one cause. A batch on staging's group must not take in production's runs of that flow. */
export function causeOf(namespace: string, { execution, finding }: Verdict): string {
  const { code, step, failure, unserved } = finding;
  // Which values are known to be credentials changes as a run goes on, and its cause must not.
  const message = failure && hideCredentialsInText(recordedErrorOf(failure).message);
  const cause = unserved
    ? [unserved.taskQueue, unserved.version]
    : [execution.taskQueue, execution.name, step?.nodeId, message && withoutIds(message)];
  return sha256(JSON.stringify([namespace, code, ...cause]), 12);
}

const time = z.int().min(0).max(8e15);

/** All that a batch needs to find a group's executions again. */
const groupKey = z.object({
  namespace: z.string(),
  cause: z.string(),
  state: z.enum(['open', 'closed']),
  /** Of the listed runs, where they have only one. */
  type: z.string().optional(),
  /** Set when the group was found under one workflow, whose children it then takes in. */
  viaParents: z.boolean().optional(),
  since: time.optional(),
  /** The group's last failure. Whatever fails later has been tried again, or is new. */
  asOf: time,
});

export type GroupKey = z.infer<typeof groupKey>;

export function readGroupId(groupId: string): GroupKey {
  const key = fromToken(groupKey, groupId);
  if (key) return key;
  throw new SteptrailError(
    'INVALID_INPUT',
    'That is no groupId, so nothing was changed. Give one from workflow_health, whole.',
  );
}

export interface Group {
  /** Absent for a schedule, which no batch acts on. */
  readonly key?: GroupKey;
  readonly code: DiagnosisCode;
  readonly workflowName: string;
  /** That of the execution where it first showed. Absent for a schedule. */
  readonly taskQueue?: string;
  readonly scheduleId?: string;
  /** That of the execution where it first showed. */
  readonly summary: string;
  readonly firstSeen: number;
  readonly count: number;
  readonly executionIds: readonly string[];
  readonly remedies: readonly Remedy[];
}

/** What is kept of a faulty run. Its history is not. */
export interface Member {
  readonly row: RunInfo;
  readonly rootId: string;
  readonly atFaultId: string;
  readonly workflowName: string;
  readonly taskQueue: string;
  readonly finding: Pick<Finding, 'code' | 'summary' | 'since' | 'failedAt' | 'remedies'>;
  readonly isClosed: boolean;
  /** Whether the cause is a task queue's, which workflows of any type may share. */
  readonly isOfQueue: boolean;
}

export function memberOf(
  row: RunInfo,
  { execution, finding: { code, summary, since, failedAt, remedies, unserved } }: Verdict,
): Member {
  return {
    row: { ...row, memo: undefined },
    rootId: execution.rootId,
    atFaultId: execution.id,
    workflowName: execution.name,
    taskQueue: execution.taskQueue,
    finding: { code, summary, since, failedAt, remedies },
    isClosed: execution.close !== undefined,
    isOfQueue: unserved !== undefined,
  };
}

/** A repair is for the execution at fault. A retry or a stop is for its whole family. */
export const actsOnChild = (action: BatchAction): boolean => action === 'retry_now' || action === 'reset';

export function targetOf({ rootId, atFaultId }: Member, action: BatchAction): string {
  return actsOnChild(action) ? atFaultId : rootId;
}

/** The batch that does for each member what its own diagnosis offers first, if there is one. */
function batchOffer(members: readonly Member[], groupId: string, isCounted: boolean): Remedy[] {
  const offers = members.flatMap(({ rootId, finding }) => {
    const [first] = finding.remedies ?? [];
    const isPlainRetry =
      first?.kind === 'retry' &&
      (first.fromStep ?? first.repeat ?? first.keep) === undefined &&
      first.executionId === rootId;
    return isPlainRetry || (first?.kind === 'repair' && first.repair.action === 'retry_now') ? [first] : [];
  });
  const [first] = offers;
  if (!first) return [];
  const action = first.kind === 'retry' ? 'retry' : 'retry_now';
  const base = {
    kind: 'batch',
    action,
    groupId,
    useLatestDefinition: first.kind === 'retry' ? first.useLatestDefinition : undefined,
    usesQueues: first.usesQueues,
  } as const;
  if (!isCounted)
    return [{ ...base, risk: 'none', reason: 'Count all of them, which changes nothing. Then add atMost to act.' }];
  const atMost = new Set(members.map((member) => targetOf(member, action))).size;
  if (action === 'retry')
    return [
      {
        ...base,
        atMost,
        risk: 'repeats_work',
        reason:
          'Fix the cause first. Each then repeats its failed step, as its own retry would. One with a hazard is skipped.',
      },
    ];
  const hasLastAttempt = offers.some(({ risk }) => risk !== 'none');
  const reason = `Mend the cause first. Then each makes its next attempt now.${hasLastAttempt ? ' For some it is the last: if it fails, so does the step.' : ''}`;
  return [{ ...base, atMost, risk: hasLastAttempt ? 'loses_work' : 'none', reason }];
}

export interface GroupScope {
  readonly namespace: string;
  readonly since: number;
  /** The one workflow that was examined, with its children. */
  readonly type?: string;
  /** Whether these are all of the group's members, so that their number can bound a batch. */
  readonly isCounted: boolean;
}

/** The workflow type of every run through which a batch can find the group, if there is one. */
function typeOf(members: readonly [Member, ...Member[]], { type, isCounted }: GroupScope): string | undefined {
  const [{ row, workflowName, isOfQueue }] = members;
  if (type !== undefined) return type;
  if (isCounted) return members.every((other) => other.row.name === row.name) ? row.name : undefined;
  return isOfQueue ? undefined : workflowName;
}

export function groupOf(cause: string, members: readonly [Member, ...Member[]], scope: GroupScope): Group {
  const { namespace, since, isCounted } = scope;
  const now = serverNow();
  const earliest = members.reduce((a, b) => ((b.finding.since ?? now) < (a.finding.since ?? now) ? b : a));
  const lastFailure = members.reduce(
    (last, { row, finding }) => Math.max(last, row.closedAt ?? 0, finding.failedAt ?? 0),
    0,
  );
  const key: GroupKey = {
    namespace,
    cause,
    state: earliest.isClosed ? 'closed' : 'open',
    type: typeOf(members, scope),
    viaParents: scope.type !== undefined || undefined,
    since: earliest.isClosed ? since : undefined,
    // The members that other calls of the scan find may have failed later than these.
    asOf: isCounted ? lastFailure : Math.max(lastFailure, now),
  };
  const rootIds = [...new Set(members.map(({ rootId }) => rootId))];
  const look: Remedy = {
    kind: 'diagnose',
    executionId: earliest.row.executionId,
    risk: 'none',
    reason: 'See one of them, with its evidence and its own repair.',
  };
  return {
    key,
    code: earliest.finding.code,
    workflowName: earliest.workflowName,
    taskQueue: earliest.taskQueue,
    summary: earliest.finding.summary,
    firstSeen: earliest.finding.since ?? now,
    count: rootIds.length,
    executionIds: rootIds.slice(0, MOST_EXAMPLES),
    remedies: [...batchOffer(members, toToken(key), isCounted), look],
  };
}
