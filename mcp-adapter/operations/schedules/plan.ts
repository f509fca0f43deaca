/** How Temporal's schedules differ from what the flows declare. A sync acts on this, and health reports it. */
import { SteptrailError } from '../../../core/errors.js';
import { canonicalJson } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import { asRunMemo } from '../../../core/names.js';
import type { InvalidFile } from '../../../project/flows/flow.js';
import { loadFlows, type Flows } from '../../../project/flows/index.js';
import { sha256 } from '../../../platform/hash.js';
import type { Project } from '../../../project/project.js';
import {
  declaredSchedules,
  isReliableFlow,
  type DeclaredSchedule,
} from '../../../project/triggers/declared-schedules.js';
import { OVERLAPS, readTiming } from '../../../workflows/language/definition/triggers/timing.js';
import type { Temporal } from '../../temporal/connect.js';
import type { Schedule, Schedules, ScheduleSettings } from '../../temporal/schedules.js';
import { readValues } from '../../trail/value.js';
import { idOnQueue } from '../queue-ids.js';
import { unambiguousTiming } from './unambiguous-timing.js';
import { syncMarkOf, whyNotOurs } from './ownership.js';

export type SyncClients = Pick<Temporal, 'endpoint' | 'payloads' | 'schedules'>;

interface Subject {
  readonly scheduleId: string;
  readonly workflowName: string;
}

export type DeclaredState = Subject & { readonly file: string; readonly settings: ScheduleSettings } & (
    | { readonly state: 'same' | 'missing' }
    /** This process cannot read its memo or its input, so nothing is known of who made it, or how. */
    | { readonly state: 'encrypted' }
    | { readonly state: 'differs'; readonly differences: readonly string[] }
    /** Temporal would not fire its cron as it is meant. */
    | { readonly state: 'unclear'; readonly problem: string }
    /** Someone else's schedule has the id. `why` goes on from "it exists, and". */
    | { readonly state: 'taken'; readonly why: string; readonly advice: string }
  );

/** A schedule that a sync made for this task queue, and that no flow here declares. */
export interface Leftover extends Subject {
  /** `flowUnreadable`: a file that does not load may declare it. `encrypted`: only its id suggests that a sync made it. */
  readonly state: 'entryGone' | 'flowGone' | 'flowUnreadable' | 'encrypted';
}

export interface SyncPlan {
  readonly declared: readonly DeclaredState[];
  readonly leftovers: readonly Leftover[];
  readonly invalid: readonly InvalidFile[];
  readonly hasFlows: boolean;
}

const hashOf = (input: unknown): string => sha256(canonicalJson(input ?? null), 16);

function settingsOf({ scheduleId, flow, entry }: DeclaredSchedule, offloadAbove?: number): ScheduleSettings {
  const { input, timezone, overlap = 'skip' } = entry;
  const timing = readTiming(entry);
  if ('problem' in timing) throw new SteptrailError('INVALID_DEFINITION', `${flow.file}: ${timing.problem}`);
  const memo = { format: 1, offloadAbove, declared: { scheduleId, inputHash: hashOf(input) } } as const;
  return { name: flow.name, input, timing, timezone, overlap: OVERLAPS[overlap], memo };
}

function differencesOf(
  schedules: Schedules,
  found: Schedule,
  wanted: ScheduleSettings,
  isTypeScript: boolean,
): string[] {
  const isOffloaded = found.input.some((value) => value.isOffloaded);
  const inputHash = isOffloaded ? syncMarkOf(found)?.inputHash : hashOf(readValues(found.input));
  const isSame = {
    workflow: found.name === wanted.name,
    timing: found.timingKey === schedules.timingOf(wanted).timingKey,
    timezone: found.timezone === (wanted.timezone ?? 'UTC'),
    overlap: found.overlap === wanted.overlap,
    input: inputHash === hashOf(wanted.input),
    // A YAML run learns of the store from its worker, and a TypeScript run only from its memo.
    'payload store': !isTypeScript || asRunMemo(found.memo?.read())?.offloadAbove === wanted.memo.offloadAbove,
  };
  return Object.entries(isSame).flatMap(([setting, same]) => (same ? [] : setting));
}

/** The id that a declared schedule has on our task queue, and what Temporal holds there. It asks by id, since the list lags. */
async function locate(
  { schedules, endpoint: { taskQueue } }: SyncClients,
  plainId: string,
): Promise<{ scheduleId: string; found?: Schedule }> {
  const ownId = idOnQueue(plainId, taskQueue);
  const [own, plain] = await Promise.all([schedules.find(ownId), schedules.find(plainId)]);
  const isPlainTaken = plain !== undefined && plain.taskQueue !== taskQueue;
  return own || isPlainTaken ? { scheduleId: ownId, found: own } : { scheduleId: plainId, found: plain };
}

async function stateOf(clients: SyncClients, declared: DeclaredSchedule): Promise<DeclaredState> {
  const { schedules, endpoint, payloads } = clients;
  const { flow } = declared;
  const { scheduleId, found } = await locate(clients, declared.scheduleId);
  const written = settingsOf({ ...declared, scheduleId }, payloads.offloadAbove);
  const timing = unambiguousTiming(written, found);
  const settings = 'problem' in timing ? written : { ...written, timing };
  const subject = { scheduleId, workflowName: flow.name, file: flow.file, settings };
  if ('problem' in timing) return { ...subject, state: 'unclear', problem: timing.problem };
  if (!found) return { ...subject, state: 'missing' };
  const isOnOurQueue = found.taskQueue === endpoint.taskQueue;
  if (isOnOurQueue && found.memo?.isEncrypted) return { ...subject, state: 'encrypted' };
  const why = whyNotOurs(found, endpoint.taskQueue) ?? (syncMarkOf(found) ? undefined : 'was set by hand');
  // One on another task queue may be another team's, or the right one seen with the wrong settings.
  const advice = isOnOurQueue
    ? 'Give the entry another id, or delete that schedule.'
    : 'Check TEMPORAL_TASK_QUEUE, or give the entry another id.';
  if (why !== undefined) return { ...subject, state: 'taken', why, advice };
  const differences = differencesOf(schedules, found, settings, flow.kind === 'typescript');
  return differences.length > 0 ? { ...subject, state: 'differs', differences } : { ...subject, state: 'same' };
}

/** Undefined for a schedule that no sync made. */
function leftoverOf(found: Schedule, flows: Flows): Leftover | undefined {
  const { scheduleId, name, memo } = found;
  const subject = { scheduleId, workflowName: name };
  if (memo?.isEncrypted && scheduleId.startsWith(`${name}.`)) return { ...subject, state: 'encrypted' };
  if (!syncMarkOf(found)) return undefined;
  if (isReliableFlow(flows, name)) return { ...subject, state: 'entryGone' };
  // A file that does not load may hold a flow of any name.
  return { ...subject, state: flows.invalid.length > 0 ? 'flowUnreadable' : 'flowGone' };
}

/** @param workflowName Only this flow's schedules. */
export async function planSync(clients: SyncClients, project: Project, workflowName?: string): Promise<SyncPlan> {
  const { schedules, endpoint } = clients;
  const flows = await loadFlows(project);
  const wanted = declaredSchedules(flows).filter(({ flow }) => flow.name === (workflowName ?? flow.name));
  const declared = await mapLimited(wanted, (each) => stateOf(clients, each));
  const wantedIds = new Set(declared.map(({ scheduleId }) => scheduleId));
  const otherIds = (await schedules.listIds(workflowName)).filter((id) => id.includes('.') && !wantedIds.has(id));
  const leftovers = (await mapLimited(otherIds, (id) => schedules.find(id))).flatMap((found) =>
    found?.taskQueue === endpoint.taskQueue ? (leftoverOf(found, flows) ?? []) : [],
  );
  return { declared, leftovers, invalid: flows.invalid, hasFlows: flows.valid.size + flows.invalid.length > 0 };
}
