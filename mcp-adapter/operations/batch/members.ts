/** Finds the executions of a health group again. A batch keeps no state, so each call does. */
import type { Temporal } from '../../temporal/connect.js';
import { allOf, equals, timeBound } from '../../temporal/query.js';
import type { RunInfo } from '../../temporal/run-info.js';
import type { Visibility } from '../../temporal/visibility.js';
import type { BatchAction } from '../../trail/diagnosis/remedies.js';
import type { DiagnosisClients, Verdict } from '../diagnosis/diagnoser.js';
import { targetOf } from '../health/batch-offer.js';
import { Examiner, optionsForGroup } from '../health/examiner.js';
import { isInGroup, type GroupKey } from '../health/group-id.js';
import { causeOf } from '../health/groups.js';
import { memberOf, type Member } from '../health/member.js';
import { errorTextOf, variantsOf, type ErrorVariant } from '../health/variants.js';
import { countIn, scan, type Slice } from '../health/scan.js';

/** Leaves most of a call for acting. */
const SEARCH_MS = 25_000;
const MAX_RETRIED = 20_000;

export interface Matches {
  /** The executions to act on. */
  readonly ids: readonly string[];
  /** How many runs were not looked at, any of which may match too. */
  readonly unexamined: number;
  /** For a group: the errors that they have, the commonest first. */
  readonly variants?: readonly ErrorVariant<Member>[];
}

function slicesOf({ state, type, since, asOf }: GroupKey): Slice[] {
  return [state === 'open' ? { state, type } : { state, type, from: since, before: asOf + 1 }];
}

/** Whether a fault is still the one that the group was made of, and not a later one of the same kind. */
export function isOfGroup(
  namespace: string,
  key: GroupKey,
  action: BatchAction,
  fault: Verdict | undefined,
): fault is Verdict {
  if (!fault) return false;
  const { failure } = fault.finding;
  if (!isInGroup(key, causeOf(namespace, fault), failure && errorTextOf(failure))) return false;
  const triesAgain = action !== 'cancel' && action !== 'terminate';
  return !triesAgain || (fault.finding.failedAt ?? 0) <= key.asOf;
}

/** The executions that have had a new run since the group was made. One list call saves a Describe of each. */
async function retriedSince(visibility: Visibility, { state, type, asOf }: GroupKey): Promise<Set<string>> {
  if (state === 'open') return new Set();
  const { rows } = await visibility.listExecutions(
    allOf(equals('WorkflowType', type), timeBound('StartTime', '>=', asOf + 1)),
    MAX_RETRIED,
  );
  return new Set(rows.map(({ executionId }) => executionId));
}

export async function findMembers(
  clients: DiagnosisClients & Pick<Temporal, 'endpoint' | 'visibility'>,
  key: GroupKey,
  action: BatchAction,
): Promise<Matches> {
  const { endpoint, visibility } = clients;
  const until = Date.now() + SEARCH_MS;
  const examiner = new Examiner(clients, optionsForGroup(key));
  const retried = await retriedSince(visibility, key);
  const members = new Map<string, Member>();
  let unread = 0;
  const visit = async (row: RunInfo): Promise<void> => {
    const examined = retried.has(row.executionId) ? undefined : await examiner.judge(row);
    if (examined && (!examined.status || examined.unchecked?.includes('NO_WORKER_ANSWERED'))) unread++;
    if (!examined || !isOfGroup(endpoint.namespace, key, action, examined.fault)) return;
    const member = memberOf(row, examined.fault);
    members.set(targetOf(member, action), member);
  };
  const left = await scan(visibility, slicesOf(key), visit, () => Date.now() > until);
  const unexamined = await countIn(visibility, left);
  return { ids: [...members.keys()], variants: variantsOf([...members.values()]), unexamined: unexamined + unread };
}
