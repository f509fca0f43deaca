/** Reads the marker that a local activity leaves when it has ended. */
import { readLabel, type Label } from '../../core/label.js';
import { actionOfLocalCall } from '../../core/local-calls.js';
import { asInteger, asRecord, asText } from '../../core/loose.js';
import type { EndStatus, LocalActivity, Stamp } from './events.js';
import type { Failure } from './failure.js';
import type { PayloadValue } from './value.js';

interface LocalMarker {
  readonly name: string;
  readonly activityId?: string;
  readonly attempt: number;
  readonly backsOff: boolean;
  readonly status: EndStatus;
  readonly input: readonly PayloadValue[];
  /** Set on the call of a local step. */
  readonly label?: Label;
  readonly callKey?: string;
  readonly startedAt: number;
  readonly endedAt: number;
}

/** Where the call of a local step has its label: in its second argument, as an ordinary one does. */
export function labelCarrierOf({ details: { input } }: LocalActivity): PayloadValue | undefined {
  return input?.length === 2 ? input[1] : undefined;
}

function statusOf(failure: Failure | undefined): EndStatus {
  if (!failure) return 'COMPLETED';
  // A marker's failure may be wrapped, as an ordinary activity's is.
  const cause = failure.find(({ type }) => type !== 'ActivityFailure');
  if (cause?.type === 'CanceledFailure') return 'CANCELED';
  return cause?.timeout ? 'TIMED_OUT' : 'FAILED';
}

/** Each SDK writes its own marker: Go and Core put JSON under `data`, and Java has a payload for each field. */
export function readLocalMarker(event: LocalActivity & Stamp): LocalMarker {
  const { details, time } = event;
  const data = asRecord((details.data ?? details.meta)?.[0]?.read());
  const marker: LocalMarker = {
    name:
      asText(data.ActivityType) ?? asText(data.activity_type) ?? asText(details.type?.[0]?.read()) ?? 'local_activity',
    attempt: asInteger(data.Attempt ?? data.attempt ?? data.atpt) || 1,
    backsOff: Boolean(data.Backoff ?? data.backoff),
    status: statusOf(event.failure),
    input: details.input ?? [],
    startedAt: time,
    endedAt: time,
  };
  const carrier = labelCarrierOf(event);
  const call = asRecord(carrier?.mayContain('"steptrail"') ? carrier.read() : undefined);
  const label = readLabel(call.label);
  if (!label) return marker;

  // All the markers of a workflow task have the time of its end.
  const { seconds, nanos } = asRecord(data.complete_time);
  const endedAt = asInteger(seconds) * 1000 + Math.floor(asInteger(nanos) / 1e6) || time;
  return {
    ...marker,
    name: actionOfLocalCall(marker.name),
    activityId: asText(data.activity_id),
    input: marker.input.slice(0, 1),
    label,
    callKey: asText(call.key),
    startedAt: Math.min(asInteger(call.startedAt) || time, endedAt),
    endedAt,
  };
}
