/** Appends by real processes on a real disk. test/workflows/interpreter/paged-sync.slow.ts has them in runs. */
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { appendOnce } from '../../activities/append/append-once.js';
import { Journal, REMEMBERED_APPENDS } from '../../activities/append/journal.js';
import { sha256 } from '../../platform/hash.js';
import { launch, ROOT } from '../support/processes.js';
import { makeProject } from '../support/project.js';

const newFile = () => join(makeProject({}), 'out.txt');
const journalOf = (path: string) => join(path, '../.steptrail-appends/out.txt');
const textOf = (path: string) => readFileSync(path, 'utf8');
const append = (path: string, key: string, content = `${key}\n`) =>
  appendOnce({ path, key, content: Buffer.from(content), signal: new AbortController().signal });

/** Appends a line for each key in another process. That sends itself `signal` in its Nth write, after `part` of it. */
function appendElsewhere(path: string, keys: string[], { write = 0, part = 0, signal = 'SIGKILL' } = {}) {
  const code = `
    import { writeSync } from 'node:fs';
    import { open } from 'node:fs/promises';
    import { appendOnce } from ${JSON.stringify(`${ROOT}dist/activities/append/append-once.js`)};
    const any = await open(process.execPath);
    const { write } = Object.getPrototypeOf(any);
    let writes = 0;
    Object.getPrototypeOf(any).write = async function (bytes, from, length, offset) {
      if (++writes !== ${write}) return write.call(this, bytes, from, length, offset);
      const result = await write.call(this, bytes, from, Math.floor(length * ${part}), offset);
      writeSync(1, 'interrupted');
      process.kill(process.pid, '${signal}');
      return result;
    };
    const add = (key) => appendOnce({ path: ${JSON.stringify(path)}, key, content: Buffer.from(key + '\\n'), signal: new AbortController().signal });
    await Promise.all(${JSON.stringify(keys)}.map(add));`;
  return launch(process.execPath, ['--input-type=module', '-e', code]);
}

/** An append writes its entry, then the file, then its key. */
const MOMENTS = [
  ['while it writes its entry', { write: 1, part: 0.5 }, 'first\n'],
  ['before it writes the file', { write: 2, part: 0 }, 'first\n'],
  ['in the middle of its line', { write: 2, part: 0.5 }, 'first\nsec'],
  ['after it has written the file', { write: 2, part: 1 }, 'first\nsecond\n'],
  ['after it has noted its key', { write: 3, part: 1 }, 'first\nsecond\n'],
] as const;

describe.each(MOMENTS)('a worker that is interrupted %s', (_, moment, leftBehind) => {
  const WHOLE = moment.write === 1 ? 'first\nthird\nsecond\n' : 'first\nsecond\nthird\n';

  test.concurrent('by its death adds its line once, with another append before its next attempt', async () => {
    const path = newFile();
    await append(path, 'first');
    await appendElsewhere(path, ['second'], moment).exited;
    expect(textOf(path)).toBe(leftBehind);
    for (const key of ['third', 'second', 'second', 'first']) await append(path, key);
    expect(textOf(path)).toBe(WHOLE);
    expect(readdirSync(journalOf(path)).sort()).toEqual(['3', 'keys']);
  });

  test.concurrent('by a stall holds nobody up, and does no harm when it wakes', async () => {
    const path = newFile();
    await append(path, 'first');
    const stalled = appendElsewhere(path, ['second'], { ...moment, signal: 'SIGSTOP' });
    await stalled.waitFor(/interrupted/);
    for (const key of ['third', 'second']) await append(path, key);
    // It may not have stopped itself yet.
    const waking = setInterval(() => stalled.child.kill('SIGCONT'), 50);
    expect(await stalled.exited.finally(() => clearInterval(waking))).toBe(0);
    expect(textOf(path)).toBe(WHOLE);
  });
});

test.concurrent('workers that all make the same appends at once add each line once', async () => {
  const path = newFile();
  const keys = Array.from({ length: 60 }, (_, index) => `line ${index}`);
  const workers = [keys, keys.toReversed(), keys.toSorted()].map((order) => appendElsewhere(path, order));
  expect(await Promise.all(workers.map(({ exited }) => exited))).toEqual([0, 0, 0]);
  expect(textOf(path).trimEnd().split('\n').sort()).toEqual(keys.toSorted());
});

test.concurrent('two stalled workers cannot pass off one append as another with the same content', async () => {
  const path = newFile();
  for (const key of ['a', 'b', 'c']) await append(path, key, 'x\n');
  // One saw entry 1 as the latest, and the other entry 2. They go on only now.
  const journal = new Journal(path);
  const late = { format: 1, id: sha256('0/late', 32), generation: 0, offset: 2, bytes: 2 } as const;
  await journal.propose(2, late, Buffer.from('x\n'), 0o600);
  await journal.settle(2, () => Promise.resolve(true));
  await append(path, 'late', 'x\n');
  expect(textOf(path)).toBe('x\n'.repeat(4));
});

test.concurrent('equal content under two keys is added twice, and again once the file has been removed', async () => {
  const path = newFile();
  for (const order of ['abab', 'baba']) {
    rmSync(path, { force: true });
    for (const key of order) await append(path, key, 'x\n');
    expect(textOf(path)).toBe('x\nx\n');
  }
});

test.concurrent('what another program has added is never overwritten', async () => {
  const path = newFile();
  await append(path, 'first');
  await appendElsewhere(path, ['second'], { write: 2 }).exited;
  appendFileSync(path, 'by hand\n');
  for (const key of ['second', 'first']) await append(path, key);
  expect(textOf(path)).toBe('first\nby hand\nsecond\n');
});

test.concurrent('the journal keeps no content, and its list of keys starts over at its limit', async () => {
  const path = newFile();
  mkdirSync(journalOf(path), { recursive: true });
  const stored = { format: 1, id: '0'.repeat(32), generation: 0, offset: 0, bytes: 4 };
  writeFileSync(path, 'old\n');
  writeFileSync(join(journalOf(path), String(REMEMBERED_APPENDS - 1)), `${JSON.stringify(stored)}\n`);
  for (const key of ['last', 'wrapped', 'last', 'wrapped']) await append(path, key);
  expect(textOf(path)).toBe('old\nlast\nwrapped\n');
  expect(statSync(join(journalOf(path), 'keys')).size).toBe(4_900_000);
  expect(textOf(join(journalOf(path), String(REMEMBERED_APPENDS + 1)))).not.toContain('wrapped');
});

test.concurrent('a new journal removes an old one whose file is gone, and no other', async () => {
  const path = newFile();
  const named = (name: string) => join(path, '..', name);
  for (const name of ['kept', 'gone', 'just gone']) await append(named(name), 'a');
  for (const name of ['gone', 'just gone']) rmSync(named(name));
  for (const name of ['kept', 'gone']) utimesSync(named(`.steptrail-appends/${name}`), 0, 0);
  await append(path, 'a');
  expect(['kept', 'gone', 'just gone'].filter((name) => existsSync(named(`.steptrail-appends/${name}`)))).toEqual([
    'kept',
    'just gone',
  ]);
});
