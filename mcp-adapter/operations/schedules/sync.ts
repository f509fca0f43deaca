/** Makes Temporal's schedules what the flows declare. One that cannot be changed holds back no other. */
import { setTimeout as delay } from 'node:timers/promises';
import { hasCode, SteptrailError, unlessNotFound } from '../../../core/errors.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { InvalidFile } from '../../../project/flows/flow.js';
import type { Project } from '../../../project/project.js';
import type { Schedules } from '../../temporal/schedules.js';
import { planSync, type DeclaredState, type Leftover, type SyncClients, type SyncPlan } from './plan.js';

const LISTING_MS = 10_000;
const ENCRYPTED = "It is encrypted, and this process cannot read it. Sync with the workers' keys or codec server.";

export interface SyncOptions {
  readonly dryRun?: boolean;
  /** Confirms that this is the project's folder, so that the schedules of flows that it lacks may be removed. */
  readonly prune?: boolean;
  /** Writes those that are unchanged too, which puts them under the current encryption key. */
  readonly rewrite?: boolean;
}

export interface SyncedSchedule {
  readonly scheduleId: string;
  /** After `keep` and `fail`, Temporal may still differ from the files. */
  readonly change: 'none' | 'create' | 'update' | 'remove' | 'keep' | 'fail';
  readonly notices: readonly string[];
}

export interface SyncResult {
  readonly schedules: readonly SyncedSchedule[];
  readonly invalid: readonly InvalidFile[];
}

async function applyDeclared(
  schedules: Schedules,
  declared: DeclaredState,
  { dryRun, rewrite }: SyncOptions,
): Promise<SyncedSchedule> {
  const { scheduleId, settings, file } = declared;
  if (declared.state === 'encrypted') return { scheduleId, change: 'fail', notices: [ENCRYPTED] };
  if (declared.state === 'taken') {
    const notice = `${file} declares it, but it exists, and ${declared.why}. ${declared.advice}`;
    return { scheduleId, change: 'fail', notices: [notice] };
  }
  if (declared.state === 'unclear') return { scheduleId, change: 'fail', notices: [`${file}: ${declared.problem}`] };
  if (declared.state === 'same' && !rewrite) return { scheduleId, change: 'none', notices: [] };
  const change = declared.state === 'missing' ? 'create' : 'update';
  const notices = declared.state === 'differs' ? [`Changed: ${declared.differences.join(', ')}.`] : [];
  if (dryRun) return { scheduleId, change, notices };

  await schedules.write(change === 'create' ? 'create' : 'replace', scheduleId, settings);
  const written = await schedules.describe(scheduleId).catch(() => undefined);
  if (written?.paused) notices.push('It stays paused.');
  return { scheduleId, change, notices };
}

/** Nothing in Temporal says which folder a schedule came from, so a flow that is missing here may mean a wrong folder. */
function whyKept({ state, workflowName }: Leftover, plan: SyncPlan, { prune }: SyncOptions): string | undefined {
  if (state === 'encrypted') return ENCRYPTED;
  if (state === 'flowUnreadable') return 'A file that does not load may declare it. Fix that first.';
  if (!plan.hasFlows) return 'This folder has no flows. Check --dir, or remove it with `steptrail schedule delete`.';
  if (prune) return undefined;
  const advice = 'If this is the right folder, sync with --prune to remove it.';
  if (state === 'flowGone') return `This folder has no flow "${workflowName}". ${advice}`;
  const lacksFlows = plan.leftovers.some((other) => other.state === 'flowGone');
  return lacksFlows
    ? `Its flow no longer declares it, but this folder lacks the flows of other schedules. ${advice}`
    : undefined;
}

async function applyLeftover(
  schedules: Schedules,
  leftover: Leftover,
  plan: SyncPlan,
  options: SyncOptions,
): Promise<SyncedSchedule> {
  const { scheduleId } = leftover;
  const reason = whyKept(leftover, plan, options);
  if (reason !== undefined) return { scheduleId, change: 'keep', notices: [reason] };
  if (!options.dryRun) await schedules.delete(scheduleId).catch(unlessNotFound);
  return { scheduleId, change: 'remove', notices: [] };
}

/** For `.catch`. */
function asFailure(scheduleId: string): (error: unknown) => SyncedSchedule {
  return (error) => {
    if (!(error instanceof SteptrailError)) throw error;
    const isRace = hasCode(error, 'ALREADY_STARTED');
    return {
      scheduleId,
      change: 'fail',
      notices: [isRace ? 'Someone else has just made it. Sync again.' : error.message],
    };
  };
}

/** The next sync finds what to remove in Temporal's list, which lags. */
async function awaitListing(schedules: Schedules, ids: readonly string[]): Promise<void> {
  for (const until = Date.now() + LISTING_MS; ids.length > 0 && Date.now() < until;) {
    const listed = new Set(await schedules.listIds(undefined).catch(() => []));
    if (ids.every((id) => listed.has(id))) return;
    await delay(200);
  }
}

export async function syncSchedules(clients: SyncClients, project: Project, options: SyncOptions): Promise<SyncResult> {
  const { schedules } = clients;
  const plan = await planSync(clients, project);
  // Removals come first, or a renamed schedule could fire under both of its ids.
  const removed = await mapLimited(plan.leftovers, (leftover) =>
    applyLeftover(schedules, leftover, plan, options).catch(asFailure(leftover.scheduleId)),
  );
  const written = await mapLimited(plan.declared, (declared) =>
    applyDeclared(schedules, declared, options).catch(asFailure(declared.scheduleId)),
  );
  const createdIds = written.flatMap(({ change, scheduleId }) => (change === 'create' ? scheduleId : []));
  if (!options.dryRun) await awaitListing(schedules, createdIds);
  return { schedules: [...written, ...removed], invalid: plan.invalid };
}
