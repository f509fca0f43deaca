import { StorageDriverClaim, type Payload, type StorageDriver } from '@temporalio/common';
import { NOT_WRITTEN, SteptrailError } from '../../core/errors.js';
import { isRecord, messageOf } from '../../core/json.js';
import { formatBytes } from '../../core/limits.js';
import { sha256 } from '../../platform/hash.js';
import { splitOrigin, withOrigin } from './origin.js';
import { metadataText, payloadFromBytes, payloadToBytes } from './payload.js';
import type { BlobStore } from './store.js';

/** The same for every store, so that a folder's content can be copied into a bucket. */
const DRIVER_NAME = 'steptrail';

/** A payload is stored under the hash of its bytes, which is all that history keeps of it. */
function keyOf(hash: string): string {
  if (!/^[0-9a-f]{64}$/.test(hash)) throw new Error('A reference to an offloaded payload is damaged.');
  return `${hash.slice(0, 2)}/${hash}`;
}

/** Undefined for a key that is not a value's. */
export function hashOfKey(key: string): string | undefined {
  return /^([0-9a-f]{2})\/(\1[0-9a-f]{62})$/.exec(key)?.[2];
}

export async function fetchOffloaded(store: BlobStore, hash: string): Promise<Payload> {
  const bytes = await store.get(keyOf(hash));
  if (sha256(bytes) !== hash) throw new Error(`The offloaded payload ${hash} is damaged.`);
  return payloadFromBytes(splitOrigin(bytes).payload);
}

/** It has no `cause`, since a step's error shows only the innermost. */
function notStored(bytes: number, error: unknown): SteptrailError {
  return new SteptrailError(
    'UNAVAILABLE',
    `${NOT_WRITTEN.store} a value of ${formatBytes(bytes)}: ${messageOf(error).replace(/\.?$/, '.')} ` +
      'Check its free space and its permissions. If the value is the output of an action, the action has had its effect.',
  );
}

export function storageDriver(store: BlobStore, namespaceId: () => Promise<string | undefined>): StorageDriver {
  async function put(payload: Payload): Promise<StorageDriverClaim> {
    const bytes = withOrigin(payloadToBytes(payload), await namespaceId());
    const hash = sha256(bytes);
    await store.put(keyOf(hash), bytes).catch((error: unknown) => {
      throw notStored(bytes.length, error);
    });
    return new StorageDriverClaim({ sha256: hash });
  }
  return {
    name: DRIVER_NAME,
    type: DRIVER_NAME,
    store: ({ limiter }, payloads) =>
      Promise.all(payloads.map((payload) => limiter.permit(payload, () => put(payload)))),
    retrieve: ({ limiter }, claims) =>
      Promise.all(
        claims.map((claim) => limiter.permit(claim, () => fetchOffloaded(store, claim.claimData.sha256 ?? ''))),
      ),
  };
}

/** The hash that a payload stands for, when it is the SDK's reference to one that we offloaded. */
export function offloadedHash(payload: Payload): string | undefined {
  if (metadataText(payload, 'messageType') !== 'temporal.api.sdk.v1.ExternalStorageReference') return undefined;
  const reference: unknown = JSON.parse(Buffer.from(payload.data ?? []).toString());
  return isRecord(reference) && reference.driverName === DRIVER_NAME && isRecord(reference.claimData)
    ? String(reference.claimData.sha256)
    : undefined;
}
