import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SteptrailError } from '../../core/errors.js';
import { writeAtomically } from '../files.js';
import { valueOrFile, type Env } from '../project.js';
import type { AccessKeys } from './s3.js';

export interface BlobStore {
  /** Fails if this process could never use the store. It sends nothing there. */
  check(): Promise<void>;
  put(key: string, bytes: Uint8Array): Promise<void>;
  get(key: string): Promise<Uint8Array>;
}

export function folderStore(folder: string): BlobStore {
  return {
    check: () => Promise.resolve(),
    put: (key, bytes) => writeAtomically(join(folder, key), bytes),
    get: (key) => readFile(join(folder, key)),
  };
}

/** The SDK could find these itself, but not in .env or by NAME_FILE. */
function accessKeysOf(env: Env): AccessKeys | undefined {
  const accessKeyId = valueOrFile(env, 'AWS_ACCESS_KEY_ID');
  const secretAccessKey = valueOrFile(env, 'AWS_SECRET_ACCESS_KEY');
  if (accessKeyId === undefined && secretAccessKey === undefined) return undefined;
  if (accessKeyId === undefined || secretAccessKey === undefined)
    throw new SteptrailError('INVALID_INPUT', 'Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.');
  return { accessKeyId, secretAccessKey, sessionToken: valueOrFile(env, 'AWS_SESSION_TOKEN') };
}

/**
 * @param location `s3://bucket/prefix`
 * @param readEnv Asked for the keys before each request, since they may have been replaced.
 */
export function s3Store(location: string, readEnv: () => Env): BlobStore {
  const [bucket, ...prefix] = location.slice('s3://'.length).split('/').filter(Boolean);
  if (bucket === undefined)
    throw new SteptrailError('INVALID_INPUT', 'An S3 store needs STEPTRAIL_PAYLOAD_STORE=s3://BUCKET/PREFIX.');
  const env = readEnv();
  const firstKeys = accessKeysOf(env);
  const readKeys = firstKeys && ((): AccessKeys => accessKeysOf(readEnv()) ?? firstKeys);

  // The SDK is slow to load, and most commands touch no stored value.
  let opened: Promise<BlobStore> | undefined;
  const open = (): Promise<BlobStore> =>
    (opened ??= import('./s3.js').then(({ openBucket }) => openBucket({ location, bucket, prefix, env, readKeys })));
  return {
    check: async () => (await open()).check(),
    put: async (key, bytes) => (await open()).put(key, bytes),
    get: async (key) => (await open()).get(key),
  };
}
