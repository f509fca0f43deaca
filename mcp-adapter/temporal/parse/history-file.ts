/** Reads an exported history, in any dialect that Temporal's tools and SDKs write. */
import { SteptrailError } from '../../../core/errors.js';
import { isList, isRecord, messageOf, parseJson } from '../../../core/json.js';
import { asInteger, asRecord, asText, type Loose } from '../../../core/loose.js';
import type { RunEvent } from '../../trail/events.js';
import { Execution } from '../../trail/execution.js';
import { RunHistoryBuilder } from '../../trail/run-history-builder.js';
import { parseEvent } from './event.js';
import { withFilePayloads } from './file-payloads.js';

function notHistory(reason: string): SteptrailError {
  return new SteptrailError(
    'INVALID_INPUT',
    `${reason} Export one with \`temporal workflow show --workflow-id ID --output json\`, or from the Web UI.`,
  );
}

function eventsIn(json: unknown): readonly unknown[] | undefined {
  if (!isList(json)) {
    const events = asRecord(json).events ?? asRecord(asRecord(json).history).events;
    return isList(events) ? events : undefined;
  }
  const pages = json.map((item) => (isRecord(item) ? eventsIn(item) : undefined));
  return json.length > 0 && pages.every((page) => page !== undefined) ? pages.flat() : json;
}

/** `jq -c` and scripts that append write one event or page on each line. */
function parseLines(source: string): unknown[] | undefined {
  try {
    return source
      .trim()
      .split(/\s*\n\s*/)
      .map((line) => parseJson(line));
  } catch {
    return undefined;
  }
}

/** Protobuf's own field names, which Python's and Go's generic encoders write. What a payload holds is the user's. */
function camelCased(value: unknown): unknown {
  if (isList(value)) return value.map(camelCased);
  if (!isRecord(value) || ('metadata' in value && 'data' in value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [
      key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
      camelCased(field),
    ]),
  );
}

function parseFile(source: string): unknown {
  if (source.trim() === '') throw notHistory('The file is empty.');
  try {
    return parseJson(source);
  } catch (error) {
    if (!/^\s*[[{]/.test(source)) throw notHistory('The file is not JSON, so it is no Temporal history.');
    const lines = /^\s*\{.*\}\s*\n/.test(source.slice(0, 5_000_000)) ? parseLines(source) : undefined;
    if (lines) return lines;
    const at = Number(
      /position (\d+)/.exec(messageOf(error))?.[1] ?? (messageOf(error).includes('end of JSON') ? source.length : 0),
    );
    const isCut = at >= source.trimEnd().length || !/[\]}]$/.test(source.trimEnd());
    throw notHistory(
      isCut
        ? 'The file is cut short: its JSON ends in the middle.'
        : `The file is not valid JSON: ${messageOf(error).replace(/\s+/g, ' ')}.`,
    );
  }
}

function assertWhole(events: readonly RunEvent[], json: unknown): void {
  if (events[0]?.kind !== 'started')
    throw notHistory('The history is cut short: it lacks the event that starts a run.');
  if (events.some((event, index) => index > 0 && event.kind === 'started'))
    throw notHistory('The file holds more than one run. Give one run at a time.');
  const hasMore =
    !isList(json) && asText(asRecord(json).nextPageToken) !== undefined && events.at(-1)?.kind !== 'closed';
  if (hasMore) throw notHistory('The history is cut short: the file is one page, and has a nextPageToken.');
}

/** The events of a file's text, in order. Throws INVALID_INPUT for anything but one run's history. */
export function parseHistory(source: string): RunEvent[] {
  const json = parseFile(source);
  const raw = eventsIn(json)?.map((event) => ('event_id' in asRecord(event) ? camelCased(event) : event));
  if (!raw?.every((event): event is Loose => asInteger(asRecord(event).eventId) > 0))
    throw notHistory('The file is JSON, but no Temporal history: it has no list of events.');
  if (raw.length === 0) throw notHistory('The history has no events.');
  // Timestamps can go backwards, and some tools list the newest event first.
  const events = withFilePayloads((read) => raw.map((event) => parseEvent(event, read))).sort((a, b) => a.id - b.id);
  assertWhole(events, json);
  return events;
}

export function executionOfEvents(events: readonly RunEvent[]): Execution {
  const folder = new RunHistoryBuilder();
  for (const event of events) folder.add(event);
  const run = folder.history;
  return new Execution({ executionId: run.start?.workflowId ?? '', run });
}
