/** The path that a run has taken through its code, as far as history shows it. */
import { readLabel } from '../../core/label.js';
import { asRecord, asRecords, type Loose } from '../../core/loose.js';
import type { PayloadDecoder } from '../../mcp-adapter/temporal/decode.js';
import { parseEvent } from '../../mcp-adapter/temporal/parse/event.js';
import { payloadsOf, type ValueReader } from '../../mcp-adapter/temporal/parse/raw.js';
import type { HistoryEvent } from '../../mcp-adapter/temporal/raw-events.js';
import type { Opened, RunEvent } from '../../mcp-adapter/trail/events.js';
import { readLocalMarker } from '../../mcp-adapter/trail/local-marker.js';

/** Steptrail's steps share their actions, so only a step's id tells them apart. */
function operationOf({ type, name, label }: Opened): string {
  const carrier = label?.mayContain('"steptrail"') ? label.read() : undefined;
  return JSON.stringify([type, name, readLabel(asRecord(carrier).label ?? carrier)?.step.id]);
}

/** Go and Java record a version where the other SDKs record a patch. */
function versionMarkerOf(raw: Loose, read: ValueReader): string | undefined {
  const { markerName, details } = asRecord(raw.markerRecordedEventAttributes);
  if (markerName !== 'Version') return undefined;
  const values = Object.values(asRecord(details)).flatMap((payloads) => payloadsOf(payloads, read));
  return values
    .map((value) => JSON.stringify(value.read()))
    .sort()
    .join();
}

function pathOfEvents(events: readonly RunEvent[]): string[][] {
  /** What the code did, in the order in which it first did each. */
  const done = new Set<string>();
  /** The events that came from outside. Their order is often arbitrary. */
  const met = new Set<string>();
  const open = new Map<string, string>();
  for (const event of events) {
    if (event.kind === 'opened') {
      (event.type === 'signal' || event.type === 'update' ? met : done).add(operationOf(event));
      if (event.type !== 'signal') open.set(event.key, operationOf(event));
    } else if (event.kind === 'ended') {
      if (event.status !== 'COMPLETED') met.add(`${open.get(event.key) ?? ''} ${event.status}`);
      open.delete(event.key);
    } else if (event.kind === 'localActivity') {
      const { name, label, status } = readLocalMarker(event);
      done.add(JSON.stringify([name, label?.step.id, status]));
    } else if (event.kind === 'patched') done.add(`patch ${event.patchId ?? ''}`);
    else if (event.kind === 'cancelRequested') met.add(event.kind);
  }
  return [[...done], [...met].sort(), [...new Set(open.values())].sort()];
}

/** Equal for two runs that had the same commands and events and now wait for the same, however often they looped. */
export async function pathOf(decoder: PayloadDecoder, events: readonly HistoryEvent[]): Promise<string> {
  const { parsed } = await decoder.decode((read) => ({
    events: asRecords(events).map((raw) => parseEvent(raw, read)),
    versions: asRecords(events).flatMap((raw) => versionMarkerOf(raw, read) ?? []),
  }));
  return JSON.stringify([...pathOfEvents(parsed.events), parsed.versions]);
}
