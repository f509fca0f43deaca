import type proto from '@temporalio/proto';
import { asInteger, asRecords, type Loose } from '../../core/loose.js';
import { MODEL_ACTIVITY } from '../../core/names.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import type { RunEvent } from '../trail/events.js';
import { labelCarrierOf } from '../trail/local-marker.js';
import { RunHistoryBuilder } from '../trail/run-history-builder.js';
import type { RunHistory } from '../trail/run-history.js';
import type { PayloadValue } from '../trail/value.js';
import { pollForClose } from './close-poll.js';
import type { PayloadDecoder } from './decode.js';
import type { Gateway } from './gateway.js';
import { parseEvent } from './parse/event.js';
import { theExecution } from './subjects.js';

/** What an event costs in memory beside its payloads, with the page buffer that they point into. */
const EVENT_BYTES = 600;
/** Temporal ends a long poll after 20 s. */
const LONG_POLL_MS = 30_000;
export const PAGE_MS = 9000;
/** How long a wait lets a busy run's events gather. A page for each would slow the run by half. */
const GATHER_MS = 250;
/** A page of this many events may have more behind it. */
const FULL_PAGE = 200;
const BUSY_PAGES = 4;

type Page = proto.temporal.api.workflowservice.v1.GetWorkflowExecutionHistoryResponse;

/** A workflow task's events are sent before they are stored, and others may yet take their ids. Stored ones have a task id. */
function isStored({
  taskId,
  workflowTaskScheduledEventAttributes,
  workflowTaskStartedEventAttributes,
}: Loose): boolean {
  return asInteger(taskId) !== 0 || !(workflowTaskScheduledEventAttributes ?? workflowTaskStartedEventAttributes);
}

/**
 * The values that hold a part of the trail: notes, labels and token counts.
 *
 * @param modelTurns The keys of the model calls among the earlier events. This adds to them.
 */
export function trailValuesOf(event: RunEvent, modelTurns: Set<string>): readonly PayloadValue[] {
  if (event.kind === 'localActivity') {
    const label = labelCarrierOf(event);
    if (label) return [label];
    return event.details.data?.[0]?.mayContain('"steptrail.') ? (event.details.result ?? []) : [];
  }
  if (event.kind === 'ended') return modelTurns.has(event.key) ? (event.output ?? []) : [];
  if (event.kind !== 'opened') return [];
  if (event.name === MODEL_ACTIVITY) modelTurns.add(event.key);
  return event.label ? [event.label] : [];
}

/** One run's history, read as far as anyone has needed it. All who want more share one request. */
export class HistoryReader {
  readonly #folder: RunHistoryBuilder;
  bytes = 0;
  users = 0;
  isIncomplete = false;
  /** How many events Temporal has said that the run has. Asking for a page short of it is never a long poll. */
  knownLength = 0;
  /** The next page, which Temporal reads while this one is parsed. */
  #ahead: { readonly token: Uint8Array; readonly page: Promise<Page> } | undefined;
  #token: Uint8Array | undefined;
  #request: { readonly done: Promise<void>; readonly controller: AbortController; waiters: number } | undefined;
  #gathering: Promise<unknown> | undefined;
  #lastPageAt = -Infinity;
  /** Short pages in quick succession, which is how a busy run shows. */
  #shortPages = 0;
  readonly #modelTurns = new Set<string>();

  constructor(
    private readonly gateway: Gateway,
    private readonly decoder: PayloadDecoder,
    private readonly workflowId: string,
    private readonly runId: string,
  ) {
    this.#folder = new RunHistoryBuilder(runId);
  }

  get run(): RunHistory {
    return this.#folder.history;
  }

  get isRequesting(): boolean {
    return this.#request !== undefined || this.#gathering !== undefined;
  }

  /** Lets a moment pass while the run is busy, but ends as the run closes. Its errors are left to the next page. */
  async gather(signal: AbortSignal): Promise<void> {
    const { gateway, workflowId, runId } = this;
    const ms = this.#lastPageAt + GATHER_MS - performance.now();
    if (this.#shortPages < BUSY_PAGES || ms <= 0 || this.#request) return;
    this.#gathering ??= withTimeLimit(ms, undefined, (over) =>
      pollForClose(gateway, { workflowId, runId }, over),
    ).finally(() => (this.#gathering = undefined));
    await finishesBefore(this.#gathering, signal);
  }

  /** Reads the next page, which at the end of an open run is a long poll. Gives false if `signal` ends the wait. */
  async advance(signal: AbortSignal): Promise<boolean> {
    if (!this.#request) {
      const controller = new AbortController();
      const done = this.#fetch(controller.signal).finally(() => {
        if (this.#request?.done === done) this.#request = undefined;
      });
      this.#request = { done, controller, waiters: 0 };
    }
    const request = this.#request;
    request.waiters++;
    try {
      return await finishesBefore(request.done, signal);
    } finally {
      request.waiters--;
      if (request.waiters === 0 && this.#request === request) {
        this.#request = undefined;
        request.controller.abort();
      }
    }
  }

  #page(nextPageToken: Uint8Array | undefined, signal?: AbortSignal): Promise<Page> {
    const { gateway, workflowId, runId } = this;
    // Only with `waitNewEvent` does the last page of an open run give a token to go on from.
    const request = {
      namespace: gateway.namespace,
      execution: { workflowId, runId },
      waitNewEvent: true,
      nextPageToken,
    };
    return gateway.call(theExecution(workflowId), (service) => service.getWorkflowExecutionHistory(request), {
      timeoutMs: signal ? LONG_POLL_MS : PAGE_MS,
      signal,
    });
  }

  async #fetch(signal: AbortSignal): Promise<void> {
    const ahead = this.#ahead;
    this.#ahead = undefined;
    const page = await (ahead && ahead.token === this.#token ? ahead.page : this.#page(this.#token, signal));
    if (page.nextPageToken.length > 0 && asInteger(page.history?.events?.at(-1)?.eventId) < this.knownLength) {
      this.#ahead = { token: page.nextPageToken, page: this.#page(page.nextPageToken) };
      this.#ahead.page.catch(() => undefined);
      // The request leaves only once the event loop has turned.
      await new Promise(setImmediate);
    }

    const stored = asRecords(page.history?.events).filter(isStored);
    const { parsed: events, ...decoded } = await this.decoder.decode(
      (read) => stored.map((raw) => parseEvent(raw, read)),
      (parsed) => parsed.flatMap((event) => trailValuesOf(event, this.#modelTurns)),
    );
    if (signal.aborted) return;

    const lastId = this.run.last.id;
    for (const event of events) if (event.id > lastId) this.#folder.add(event);
    this.#token = page.nextPageToken.length > 0 ? page.nextPageToken : undefined;
    const now = performance.now();
    const isShortAndSoon = events.length < FULL_PAGE && now - this.#lastPageAt < 2 * GATHER_MS;
    this.#shortPages = isShortAndSoon ? this.#shortPages + 1 : 0;
    this.#lastPageAt = now;
    this.bytes += decoded.bytes + events.length * EVENT_BYTES;
    this.isIncomplete ||= decoded.isIncomplete;
  }
}
