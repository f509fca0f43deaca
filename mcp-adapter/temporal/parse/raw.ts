/** Reads the fields that Temporal's messages share, from protobuf and from every JSON dialect alike. */
import { isList } from '../../../core/json.js';
import { asInteger, asRecord, asText } from '../../../core/loose.js';
import type { PayloadValue } from '../../trail/value.js';

/** Makes a value of one payload, in whichever form the source has them. */
export type ValueReader = (payload: unknown) => PayloadValue;

/** A `{name}` message, which the Web UI flattens to the name. */
export function nameOf(value: unknown): string | undefined {
  return asText(value) ?? asText(asRecord(value).name);
}

/** The end of the year 9999, past which a time has no ISO form. */
const MAX_MS = 253_402_300_799_000;

/** A timestamp or a duration in milliseconds. Undefined when it is absent or zero. */
export function millis(value: unknown): number | undefined {
  let ms: number;
  if (typeof value === 'string') ms = /^[\d.]+s$/.test(value) ? parseFloat(value) * 1000 : Date.parse(value);
  else ms = asInteger(asRecord(value).seconds) * 1000 + Math.floor(asInteger(asRecord(value).nanos) / 1e6);
  return ms > 0 && ms < MAX_MS ? Math.round(ms) : undefined;
}

export function payloadsOf(value: unknown, read: ValueReader): PayloadValue[] {
  const payloads = isList(value) ? value : asRecord(value).payloads;
  return isList(payloads) ? payloads.map((payload) => read(payload)) : [];
}

export function payloadOf(value: unknown, read: ValueReader): PayloadValue | undefined {
  return value === undefined || value === null ? undefined : read(value);
}

export function memoField(memo: unknown, key: string, read: ValueReader): PayloadValue | undefined {
  return payloadOf(asRecord(asRecord(memo).fields)[key], read);
}

/** A WorkerDeploymentVersion as Temporal writes it in text: `deployment.build`. */
export function versionOf(value: unknown): string | undefined {
  const { deploymentName, buildId } = asRecord(value);
  const [deployment, build] = [asText(deploymentName), asText(buildId)];
  return deployment && build && `${deployment}.${build}`;
}

/** The build that an event names, in whichever field its SDK and server use. */
export function buildOf({
  deploymentVersion,
  workerVersion,
  binaryChecksum,
}: Record<string, unknown>): string | undefined {
  return versionOf(deploymentVersion) ?? asText(asRecord(workerVersion).buildId) ?? asText(binaryChecksum);
}
