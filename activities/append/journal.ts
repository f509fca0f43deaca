/**
 * What is stored beside a file that is appended to, in `.steptrail-appends/NAME/`. docs/internals/formats.md describes it.
 *
 * Each append is a numbered entry that holds its offset and its content. Only one worker can create a given number,
 * which puts appends in order with no lock. The file `keys` lists the appends that have been written.
 */
import { randomInt, randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { link, mkdir, open, readdir, readFile, rm, stat, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../../core/errors.js';
import { ActionError } from '../action.js';

export const JOURNALS_FOLDER = '.steptrail-appends';

/** `keys` is a ring of this many lines, so each new one past that replaces the oldest. */
export const REMEMBERED_APPENDS = 100_000;
const ID_DIGITS = 32;
const OFFSET_DIGITS = 15;
const LINE_BYTES = ID_DIGITS + 1 + OFFSET_DIGITS + 1;

const ORPHANS_SAMPLED = 8;
const ORPHAN_AGE_MS = 86_400_000;

export interface Entry {
  readonly format: 1;
  /** A hash of the call's idempotency key and the generation. */
  readonly id: string;
  /** Increases when the file is found truncated, so that earlier appends no longer count. */
  readonly generation: number;
  readonly offset: number;
  readonly bytes: number;
}

/** For `catch`: a file that another worker has removed reads as absent. */
function ifMissing(error: unknown): undefined {
  if (systemCode(error) !== 'ENOENT') throw error;
  return undefined;
}

export async function writeAt(file: FileHandle, bytes: Uint8Array, offset: number): Promise<void> {
  for (let written = 0; written < bytes.length;)
    written += (await file.write(bytes, written, bytes.length - written, offset + written)).bytesWritten;
  await file.datasync();
}

export async function withOpen<T>(file: FileHandle, work: (file: FileHandle) => Promise<T>): Promise<T> {
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}

export class Journal {
  readonly #folder: string;

  constructor(private readonly filePath: string) {
    this.#folder = join(dirname(filePath), JOURNALS_FOLDER, basename(filePath));
  }

  /** The highest entry's number, or 0. It removes what that entry has made obsolete, such as a killed worker's draft. */
  async latest(): Promise<number> {
    const names = (await readdir(this.#folder).catch(ifMissing)) ?? [];
    const latest = Math.max(0, ...names.filter((name) => /^\d+$/.test(name)).map(Number));
    const obsolete = names.filter((name) => parseInt(name) <= latest && name !== String(latest));
    await Promise.all(obsolete.map((name) => rm(join(this.#folder, name), { force: true })));
    return latest;
  }

  /**
   * Reads an entry. If it still has its content, passes that to `write`, which returns whether it is now in the file.
   * The content is then dropped. Returns undefined if a later entry has replaced this one.
   */
  async settle(number: number, write: (entry: Entry, content: Buffer) => Promise<boolean>): Promise<Entry | undefined> {
    const opened = await open(join(this.#folder, String(number)), 'r+').catch(ifMissing);
    if (!opened) return undefined;
    return withOpen(opened, async (file) => {
      const stored = await file.readFile();
      const contentStart = stored.indexOf('\n') + 1;
      const entry = this.#parse(stored.subarray(0, contentStart));
      if (stored.length - contentStart < entry.bytes) return entry;
      // If this number has been passed since it was listed, a stalled worker may have put its own proposal there.
      if ((await this.latest()) !== number) return undefined;
      if (await write(entry, stored.subarray(contentStart))) await this.#remember(number, entry);
      await file.truncate(contentStart);
      return entry;
    });
  }

  /** Creates the entry of that number, whole or not at all. It does nothing if another worker was first. */
  async propose(number: number, entry: Entry, content: Buffer, mode: number): Promise<void> {
    if (await mkdir(this.#folder, { recursive: true })) await this.#removeSomeOrphans();
    const draft = join(this.#folder, `${number}.${randomUUID()}.tmp`);
    const stored = Buffer.concat([Buffer.from(`${JSON.stringify(entry)}\n`), content]);
    try {
      await withOpen(await open(draft, 'wx', mode), (file) => writeAt(file, stored, 0));
      // Unlike a rename, a link fails if the name is taken.
      await link(draft, join(this.#folder, String(number)));
    } catch (error) {
      const code = systemCode(error) ?? '';
      if (['EPERM', 'ENOTSUP', 'ENOSYS'].includes(code))
        throw new ActionError(`\`append\` needs a file system with hard links, and this one refused (${code}).`);
      if (code !== 'EEXIST' && code !== 'ENOENT') throw error;
    } finally {
      await rm(draft, { force: true });
    }
  }

  /** Where the append with this id has been written. */
  async offsetsOf(id: string): Promise<number[]> {
    const lines = (await readFile(join(this.#folder, 'keys')).catch(ifMissing)) ?? Buffer.alloc(0);
    const offsets: number[] = [];
    for (let at = lines.indexOf(id); at !== -1; at = lines.indexOf(id, at + LINE_BYTES))
      offsets.push(Number(lines.toString('latin1', at + ID_DIGITS, at + LINE_BYTES)));
    return offsets;
  }

  async remove(): Promise<void> {
    await rm(this.#folder, { recursive: true, force: true });
  }

  /** The line's place follows from the entry's number, so it does no harm if several workers write it. */
  async #remember(number: number, { id, offset }: Entry): Promise<void> {
    const line = Buffer.from(`${id} ${String(offset).padStart(OFFSET_DIGITS, '0')}\n`);
    const keys = await open(join(this.#folder, 'keys'), constants.O_WRONLY | constants.O_CREAT).catch(ifMissing);
    if (keys) await withOpen(keys, (file) => writeAt(file, line, ((number - 1) % REMEMBERED_APPENDS) * LINE_BYTES));
  }

  #parse(firstLine: Buffer): Entry {
    try {
      const entry = JSON.parse(firstLine.toString()) as Partial<Entry>;
      if (entry.format === 1) return entry as Entry;
    } catch {
      // The error below says what to do.
    }
    throw new ActionError(
      `${JOURNALS_FOLDER}/${basename(this.filePath)}, beside the file, is damaged or from a newer Steptrail. Check the end of the file, and delete that folder.`,
    );
  }

  /** Each new journal removes a few whose files are gone, so that they do not pile up where files come and go. */
  async #removeSomeOrphans(): Promise<void> {
    const names = await readdir(dirname(this.#folder));
    const start = randomInt(names.length + 1);
    for (const name of [...names.slice(start), ...names.slice(0, start)].slice(0, ORPHANS_SAMPLED)) {
      const other = new Journal(join(dirname(this.filePath), name));
      const [file, folder] = await Promise.all([other.filePath, other.#folder].map((at) => stat(at).catch(ifMissing)));
      if (!file && folder && Date.now() - folder.mtimeMs > ORPHAN_AGE_MS) await other.remove();
    }
  }
}
