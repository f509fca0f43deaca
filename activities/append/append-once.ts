/**
 * Adds to a file once for each idempotency key.
 *
 * An append first claims the end of the file with an entry in the journal. Whoever comes next, on any worker, writes
 * that entry's content at its offset before claiming anything. To write the same bytes in the same place twice does no
 * harm. So a killed worker leaves no lock to wait for, and a stalled one damages nothing when it wakes.
 */
import { constants } from 'node:fs';
import { mkdir, open, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { sha256 } from '../../platform/hash.js';
import { Journal, withOpen, writeAt, type Entry } from './journal.js';

export interface Append {
  /** A real path, with no links in it. */
  readonly path: string;
  readonly content: Buffer;
  readonly key: string;
  readonly signal: AbortSignal;
}

/** How much of the content is in the file at this offset. Undefined if the file has something else there, or ends before. */
async function bytesPresent(file: FileHandle, content: Buffer, offset: number): Promise<number | undefined> {
  const { size } = await file.stat();
  if (size < offset) return undefined;
  const found = Buffer.alloc(Math.min(content.length, size - offset));
  await file.read(found, 0, found.length, offset);
  return found.equals(content.subarray(0, found.length)) ? found.length : undefined;
}

/** Writes what is missing of an entry. It leaves alone a file that another program has changed there. */
async function complete(file: FileHandle, { offset }: Entry, content: Buffer): Promise<boolean> {
  const present = await bytesPresent(file, content, offset);
  if (present === undefined) return false;
  await writeAt(file, content.subarray(present), offset + present);
  return true;
}

/** Gives true once the content is in the file. Otherwise it has proposed an entry, or must look again. */
async function advance(file: FileHandle, journal: Journal, { content, key }: Append): Promise<boolean> {
  const number = await journal.latest();
  const last = number === 0 ? undefined : await journal.settle(number, (...pending) => complete(file, ...pending));
  if (number > 0 && !last) return false;

  const { size, mode } = await file.stat();
  const wasCut = last !== undefined && size < last.offset + last.bytes;
  const generation = (last?.generation ?? 0) + (wasCut ? 1 : 0);
  const id = sha256(`${generation}/${key}`, 32);
  for (const offset of await journal.offsetsOf(id))
    if ((await bytesPresent(file, content, offset)) === content.length) return true;

  // Only the latest entry is ever written. So a stalled worker's proposal, for a number long past, has no effect.
  await journal.propose(number + 1, { format: 1, id, generation, offset: size, bytes: content.length }, content, mode);
  return false;
}

async function appendNow(append: Append): Promise<void> {
  const { path, content, signal } = append;
  signal.throwIfAborted();
  await mkdir(dirname(path), { recursive: true });
  const journal = new Journal(path);
  // Cancellation is ignored from here on: if this append left its entry unwritten, the next append would write it.
  for (let isDone = false; !isDone;) {
    const opened = await open(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW);
    isDone = await withOpen(opened, async (file) => content.length === 0 || advance(file, journal, append));
  }
}

/** The last queued append of this process, by path. Without a queue, appends would race and each write many drafts. */
const queues = new Map<string, Promise<unknown>>();

export async function appendOnce(append: Append): Promise<void> {
  const done = (queues.get(append.path) ?? Promise.resolve()).then(() => appendNow(append));
  const end = done.catch(() => undefined);
  queues.set(append.path, end);
  try {
    await done;
  } finally {
    if (queues.get(append.path) === end) queues.delete(append.path);
  }
}
