/** Lists the executions of a health group. A group keeps no list, so this examines runs as health does, until the page is full. */
import { SteptrailError, unlessNotFound } from '../../core/errors.js';
import { mapLimited } from '../../core/map-limited.js';
import type { RunInfo } from '../temporal/run-info.js';
import type { DiagnosisClients } from './diagnosis/diagnoser.js';
import { Examiner, optionsForGroup } from './health/examiner.js';
import { isInGroup, readGroupId, type GroupKey } from './health/group-id.js';
import type { RunRecord } from './health/record.js';
import { queryOf, type Slice } from './health/scan.js';
import { rowOf, type FoundRows } from './list.js';

const SEARCH_MS = 35_000;
const PAGE = 200;
const AT_ONCE = 40;

function slicesOf({ state, isMixed, type, since, asOf }: GroupKey): Slice[] {
  const slices: Slice[] = [
    { state: 'open', type },
    { state: 'closed', type, from: since, before: asOf + 1 },
  ];
  return slices.filter((slice) => isMixed === true || slice.state === state);
}

async function* runsOf({ visibility }: DiagnosisClients, key: GroupKey): AsyncGenerator<RunInfo[]> {
  for (const slice of slicesOf(key)) {
    for await (const page of visibility.listRuns(queryOf(slice), PAGE)) {
      while (page.length > 0) yield page.splice(0, AT_ONCE);
    }
  }
}

function rootsIn(key: GroupKey, { fault, warnings }: RunRecord): string[] {
  const problems = key.isWarning ? warnings : [fault ?? []].flat();
  return problems.flatMap(({ cause, member }) => (isInGroup(key, cause, member.error) ? member.rootId : []));
}

/** A page of root executions, as the group counts them. */
export async function listGroupRows(
  clients: DiagnosisClients,
  groupId: string,
  filters: object,
  offset: number,
  limit: number,
): Promise<FoundRows> {
  if (Object.values(filters).some((value) => value !== undefined))
    throw new SteptrailError(
      'INVALID_INPUT',
      'With groupId, give only limit and offset. A variant has a groupId of its own.',
    );
  const { endpoint, executions } = clients;
  const key = readGroupId(groupId, endpoint.namespace);
  const until = Date.now() + SEARCH_MS;
  const examiner = new Examiner(clients, optionsForGroup(key));
  const records: RunRecord[] = [];
  let rootIds: string[] = [];
  let isCut = false;
  for await (const runs of runsOf(clients, key)) {
    isCut = Date.now() > until;
    if (isCut) break;
    records.push(...(await mapLimited(runs, (row) => examiner.examine(row))).filter((record) => record !== undefined));
    rootIds = [...new Set(records.flatMap((record) => rootsIn(key, record)))];
    if (rootIds.length > offset + limit) break;
  }
  const rows = await mapLimited(rootIds.slice(offset, offset + limit), (executionId) =>
    executions
      .describe({ executionId })
      .then((info) => rowOf(executions, info))
      .catch(unlessNotFound),
  );
  const unread = records.filter(({ status }) => status === undefined).length;
  return {
    rows: rows.filter((row) => row !== undefined),
    hasMore: rootIds.length > offset + limit,
    examined: records.length,
    isCut: false,
    notices: [
      isCut && `The search stopped after ${records.length} runs, so the group may have more.`,
      unread > 0 && `${unread} run(s) could not be read, and may belong to the group. Call again.`,
      rootIds.length + unread === 0 &&
        !isCut &&
        'No execution has this cause any more. workflow_health gives the groups as they are now.',
    ].filter((notice) => notice !== false),
  };
}
