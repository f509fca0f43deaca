import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SteptrailError, systemCode } from '../core/errors.js';
import { formatBytes } from '../core/limits.js';

function utf16Order(bytes: Uint8Array): 'utf-16le' | 'utf-16be' | undefined {
  const [first, second] = bytes;
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  if (first === 0xfe && second === 0xff) return 'utf-16be';
  // With no byte order mark: in UTF-16, one of the two bytes of a leading ASCII character is zero.
  if (first !== 0 && second === 0) return 'utf-16le';
  return first === 0 && second ? 'utf-16be' : undefined;
}

/** Reads text as editors and shells save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = utf16Order(bytes) ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    if (systemCode(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    const loose = new TextDecoder(encoding).decode(bytes);
    const line = loose.slice(0, loose.indexOf('\ufffd')).split('\n').length;
    throw new SteptrailError(
      'INVALID_INPUT',
      `Line ${line} is not valid ${encoding.toUpperCase()}. Save the file as UTF-8.`,
    );
  }
}

/** A file's bytes. One past the limit is refused without being read. */
export function readLimited(path: string, limit: number): Buffer {
  const refuse = (bytes: number): SteptrailError =>
    new SteptrailError('TOO_LARGE', `${path} is ${formatBytes(bytes)}, over the limit of ${formatBytes(limit)}.`);
  try {
    const { size } = statSync(path);
    if (size > limit) throw refuse(size);
    const bytes = readFileSync(path);
    if (bytes.length > limit) throw refuse(bytes.length);
    return bytes;
  } catch (error) {
    const reasons: Record<string, string> = {
      ENOENT: 'does not exist',
      EISDIR: 'is a folder, not a file',
      EACCES: 'may not be read',
    };
    const reason = reasons[systemCode(error) ?? ''];
    throw reason ? new SteptrailError('INVALID_INPUT', `${path} ${reason}.`, { cause: error }) : error;
  }
}

export function readIfPresent(path: string): Buffer | undefined {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path) : undefined;
}

/** A file's text, for finding ASCII words in it. Without its zero bytes, UTF-16 reads the same, and nothing is refused. */
export function searchableText(path: string): string {
  return readIfPresent(path)?.toString().replaceAll('\0', '') ?? '';
}

/** The names in a folder that match, in order, without hidden files and editors' lock files. */
export function listFiles(folder: string, pattern: RegExp): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder)
    .filter((name) => pattern.test(name) && !/^[.#~]/.test(name))
    .sort();
}

/**
 * A reader sees the old content or the new, even after a crash. write-file-atomic 7 will not do: it ignores a short
 * write, so when space runs out it puts a cut-off file in place and reports success.
 */
export async function writeAtomically(path: string, content: string | Uint8Array, mode?: number): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const temporary = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    const file = await open(temporary, 'wx', mode);
    try {
      await file.writeFile(content);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
}
