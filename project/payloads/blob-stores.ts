import { open as openFile, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SteptrailError, systemCode } from '../../core/errors.js';
import { writeAtomically } from '../../platform/files.js';
import { valueOrFile, type Env } from '../project.js';
import type { AccessKeys } from './s3.js';
import type { BlobEntry, BlobStore } from './store.js';

function unlessMissing(error: unknown): undefined {
  if (systemCode(error) !== 'ENOENT') throw error;
  return undefined;
}

async function readStart(path: string, bytes: number): Promise<Uint8Array> {
  const file = await openFile(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(bytes), 0, bytes, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

async function listFolder(root: string): Promise<BlobEntry[]> {
  const entries: BlobEntry[] = [];
  // A link may lead to another store, and a volume's own folders, such as lost+found, cannot be read.
  const folders = (await readdir(root, { withFileTypes: true }).catch(unlessMissing)) ?? [];
  for (const folder of folders.filter((each) => each.isDirectory() && each.name.length === 2)) {
    for (const name of await readdir(join(root, folder.name))) {
      // A writer's temporary file may be gone by now.
      const stats = await stat(join(root, folder.name, name)).catch(unlessMissing);
      if (stats?.isFile()) entries.push({ key: `${folder.name}/${name}`, bytes: stats.size, storedAt: stats.mtimeMs });
    }
  }
  return entries;
}

export function folderStore(folder: string): BlobStore {
  return {
    location: folder,
    check: () => Promise.resolve(),
    put: (key, bytes) => writeAtomically(join(folder, key), bytes),
    get: (key) => readFile(join(folder, key)),
    getStart: (key, bytes) => readStart(join(folder, key), bytes),
    list: () => listFolder(folder),
    async removeIfUnchanged({ key, storedAt }) {
      const stats = await stat(join(folder, key)).catch(unlessMissing);
      if (stats && stats.mtimeMs !== storedAt) return false;
      await rm(join(folder, key), { force: true });
      return true;
    },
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
    location,
    check: async () => (await open()).check(),
    put: async (key, bytes) => (await open()).put(key, bytes),
    get: async (key) => (await open()).get(key),
    getStart: async (key, bytes) => (await open()).getStart(key, bytes),
    list: async () => (await open()).list(),
    removeIfUnchanged: async (entry) => (await open()).removeIfUnchanged(entry),
  };
}
