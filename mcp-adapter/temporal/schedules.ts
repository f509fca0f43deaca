import { ScheduleClient, type Client, type ScheduleOverlapPolicy } from '@temporalio/client';
import type proto from '@temporalio/proto';
import { hasCode, SteptrailError, unlessNotFound } from '../../core/errors.js';
import { assertIdFits, assertQueueFits, assertScheduleIdFits } from '../../core/ids.js';
import { truncate } from '../../core/json.js';
import { asInteger, asText } from '../../core/loose.js';
import { mapLimited } from '../../core/map-limited.js';
import { MEMO_KEY, type RunMemo } from '../../core/names.js';
import { iso } from '../../core/time.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import type { Timing } from '../../workflows/language/definition/triggers/timing.js';
import type { PayloadValue } from '../trail/value.js';
import type { PayloadDecoder } from './decode.js';
import type { Gateway } from './gateway.js';
import type { ListPace } from './pace.js';
import { overlapPolicy } from './parse/enums.js';
import { memoField, millis, payloadsOf } from './parse/raw.js';
import { theSchedule } from './subjects.js';
import { specOf, storedTimingOf, type Spec, type StoredTiming } from './timing/spec.js';

export type Overlap = NonNullable<ScheduleOverlapPolicy>;

export interface Schedule extends StoredTiming {
  readonly scheduleId: string;
  readonly name: string;
  readonly taskQueue: string;
  readonly input: readonly PayloadValue[];
  /** Steptrail's entry in the memo of its runs. */
  readonly memo: PayloadValue | undefined;
  readonly overlap: Overlap;
  readonly paused: boolean;
  readonly note: string | null;
  readonly nextRuns: readonly string[];
  /** The latest first. */
  readonly recentRuns: readonly { readonly executionId: string; readonly scheduledAt: string }[];
  readonly started: number;
  readonly skipped: number;
  /** Times that have come, and wait for an open run to end. */
  readonly buffered: number;
  /** Those that the schedule takes to be open. It learns of their end late. */
  readonly openRunIds: readonly string[];
  readonly createdAt: number;
}

/** What a schedule puts in the memo of its runs. docs/internals/formats.md describes it. */
export interface ScheduleMemo extends RunMemo {
  /** On a schedule that a sync made. The hash is of its input, which may be offloaded. */
  readonly declared?: { readonly scheduleId: string; readonly inputHash: string };
}

export interface ScheduleSettings {
  readonly name: string;
  readonly input: unknown;
  readonly memo: ScheduleMemo;
  readonly timing: Timing;
  readonly timezone?: string;
  readonly overlap: Overlap;
}

const isoTime = (time: unknown): string => iso(millis(time) ?? 0);

/** The SDK's client, which encodes and offloads the input, with two gaps filled. */
class WritingClient extends ScheduleClient {
  constructor(
    { connection, options: { namespace, loadedDataConverter } }: Client,
    private readonly spec: Spec,
  ) {
    super({ connection, namespace, dataConverter: loadedDataConverter });
  }

  /** The SDK's own spec has no place for a zone's definition, so ours replaces it in each request. */
  override get workflowService(): ScheduleClient['workflowService'] {
    const service = super.workflowService;
    const withSpec = <Request extends { schedule?: object | null }>(request: Request): Request => ({
      ...request,
      schedule: { ...request.schedule, spec: this.spec },
    });
    return Object.assign(Object.create(service) as typeof service, {
      createSchedule: (request: object) => service.createSchedule(withSpec(request)),
      updateSchedule: (request: object) => service.updateSchedule(withSpec(request)),
    });
  }

  /** The SDK's update first fetches an offloaded input, so one that the store has lost could never be replaced. */
  protected override async _describeSchedule(
    scheduleId: string,
  ): Promise<proto.temporal.api.workflowservice.v1.IDescribeScheduleResponse> {
    const found = await this.workflowService.describeSchedule({ namespace: this.options.namespace, scheduleId });
    const start = found.schedule?.action?.startWorkflow;
    if (start) start.input = null;
    return found;
  }
}

/** Reads go to the service itself: the SDK throws on a payload that it cannot decode, so one encrypted schedule would hide them all. */
export class Schedules {
  constructor(
    private readonly gateway: Gateway,
    private readonly client: Client,
    private readonly decoder: PayloadDecoder,
    private readonly pace: ListPace,
  ) {}

  async find(scheduleId: string): Promise<Schedule | undefined> {
    const { namespace } = this.gateway;
    const found = await this.gateway
      .call(theSchedule(scheduleId), (service) => service.describeSchedule({ namespace, scheduleId }))
      .catch(unlessNotFound);
    if (!found) return undefined;
    const { schedule, info } = found;
    const { spec, policies, state } = schedule ?? {};
    const start = schedule?.action?.startWorkflow;
    const { parsed } = await this.decoder.decode((read) => ({
      input: payloadsOf(start?.input, read),
      memo: memoField(start?.memo, MEMO_KEY, read),
    }));
    const overlap = overlapPolicy(policies?.overlapPolicy) ?? 'UNSPECIFIED';
    return {
      scheduleId,
      name: start?.workflowType?.name ?? '',
      taskQueue: start?.taskQueue?.name ?? '',
      ...parsed,
      ...storedTimingOf(spec ?? {}),
      overlap: overlap === 'UNSPECIFIED' ? 'SKIP' : overlap,
      paused: state?.paused === true,
      note: asText(state?.notes) ?? null,
      nextRuns: state?.paused ? [] : (info?.futureActionTimes ?? []).map(isoTime),
      recentRuns: (info?.recentActions ?? []).toReversed().map(({ startWorkflowResult, scheduleTime }) => ({
        executionId: startWorkflowResult?.workflowId ?? '',
        scheduledAt: isoTime(scheduleTime),
      })),
      started: asInteger(info?.actionCount),
      skipped: asInteger(info?.overlapSkipped),
      buffered: asInteger(info?.bufferSize),
      openRunIds: (info?.runningWorkflows ?? []).flatMap(({ workflowId }) => workflowId ?? []),
      createdAt: millis(info?.createTime) ?? 0,
    };
  }

  async describe(scheduleId: string): Promise<Schedule> {
    const found = await this.find(scheduleId);
    if (found) return found;
    throw new SteptrailError(
      'NOT_FOUND',
      `${theSchedule(scheduleId)} was not found in the namespace "${this.gateway.namespace}". workflow_schedule_list shows those that exist.`,
    );
  }

  /** The ids in order, of one workflow's schedules if `name` is given. */
  async listIds(name: string | undefined): Promise<string[]> {
    const ids: string[] = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace: this.gateway.namespace, maximumPageSize: 1000, nextPageToken };
      const page = await this.pace.run(() =>
        this.gateway.call('The list of schedules', (service) => service.listSchedules(request)),
      );
      const wanted = page.schedules.filter(({ info }) => name === undefined || info?.workflowType?.name === name);
      ids.push(...wanted.flatMap(({ scheduleId }) => scheduleId ?? []));
      ({ nextPageToken } = page);
    } while (nextPageToken.length > 0);
    return ids.sort();
  }

  /** The first `most` schedules by id. */
  async list(name: string | undefined, most: number): Promise<{ schedules: Schedule[]; isCut: boolean }> {
    const ids = await this.listIds(name);
    const found = await mapLimited(ids.slice(0, most), (id) => this.find(id));
    return { schedules: found.filter((schedule) => schedule !== undefined), isCut: ids.length > most };
  }

  /** A schedule's times, past or to come. The server gives up to a thousand. */
  async timesBetween(scheduleId: string, from: number, to: number): Promise<number[]> {
    const at = (ms: number): object => ({ seconds: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 });
    const request = { namespace: this.gateway.namespace, scheduleId, startTime: at(from), endTime: at(to) };
    const { startTime } = await this.gateway.call(theSchedule(scheduleId), (service) =>
      service.listScheduleMatchingTimes(request),
    );
    return startTime.map((time) => millis(time) ?? 0);
  }

  async countTimesSince(scheduleId: string, since: number): Promise<number> {
    return (await this.timesBetween(scheduleId, since, serverNow())).length;
  }

  /** The timing that `find` gives once these settings are written. */
  timingOf({ timing, timezone }: Pick<ScheduleSettings, 'timing' | 'timezone'>): StoredTiming {
    return storedTimingOf(specOf(timing, timezone));
  }

  /** Each run is given only the flow's name, so it loads the definition as it fires. `replace` keeps a pause. */
  async write(mode: 'create' | 'replace', scheduleId: string, settings: ScheduleSettings): Promise<void> {
    const { name, input, memo, overlap, timing, timezone } = settings;
    if (mode === 'create') {
      assertScheduleIdFits(scheduleId);
      assertIdFits("The workflow's name", name);
      assertQueueFits(this.gateway.endpoint.taskQueue);
    }
    const client = new WritingClient(this.client, specOf(timing, timezone));
    const action = {
      type: 'startWorkflow' as const,
      workflowType: name,
      workflowId: scheduleId,
      taskQueue: this.gateway.endpoint.taskQueue,
      args: input === undefined ? [] : [input],
      memo: { [MEMO_KEY]: memo },
    };
    const write = (): Promise<unknown> =>
      mode === 'create'
        ? client.create({ scheduleId, spec: {}, action, policies: { overlap } })
        : client
            .getHandle(scheduleId)
            .update(({ state, policies }) => ({ spec: {}, action, state, policies: { ...policies, overlap } }));
    await this.gateway.call(theSchedule(scheduleId), write, { change: 'set' }).catch((error: unknown) => {
      // This is how the SDK passes on the server's word that a spec is invalid.
      if (!(error instanceof TypeError)) throw error;
      throw new SteptrailError(
        'INVALID_INPUT',
        `Temporal refused the timing: ${truncate(error.message, 300)}. A cron is like "0 9 * * MON-FRI", and a timezone like Europe/Paris.`,
      );
    });
  }

  change(scheduleId: string, change: 'pause' | 'resume', by: string): Promise<void> {
    const handle = this.client.schedule.getHandle(scheduleId);
    const changes = {
      pause: () => handle.pause(`Paused by ${by}`),
      resume: () => handle.unpause(`Resumed by ${by}`),
    };
    return this.gateway.call(theSchedule(scheduleId), changes[change], { change: `${change}d` });
  }

  /** One that is gone counts as deleted: a call whose answer was lost is made again, and finds nothing. */
  async delete(scheduleId: string): Promise<void> {
    const handle = this.client.schedule.getHandle(scheduleId);
    await this.gateway
      .call(theSchedule(scheduleId), () => handle.delete(), { change: 'deleted' })
      .catch((error: unknown) => {
        if (!hasCode(error, 'NOT_FOUND') && !hasCode(error, 'NOT_RUNNING')) throw error;
      });
  }

  /** Both ends count. Under the schedule's own policy, each time that found the one before still open could be skipped. */
  backfill(scheduleId: string, from: number, to: number): Promise<void> {
    const range = { start: new Date(from), end: new Date(to), overlap: 'BUFFER_ALL' as const };
    const handle = this.client.schedule.getHandle(scheduleId);
    return this.gateway.call(theSchedule(scheduleId), () => handle.backfill(range), { change: 'backfilled' });
  }

  trigger({ scheduleId, overlap }: Schedule): Promise<void> {
    // Given no policy, the SDK would overlap an open run whatever the schedule says.
    return this.gateway.call(
      theSchedule(scheduleId),
      () => this.client.schedule.getHandle(scheduleId).trigger(overlap),
      { change: 'triggered' },
    );
  }
}
