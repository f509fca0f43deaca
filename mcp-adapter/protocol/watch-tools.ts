import { setTimeout as delay } from 'node:timers/promises';

/** Polls, since a file watcher misses changes on mounted folders and to a `flows/` that does not exist yet. */
const EVERY_MS = 1000;

/** Calls `onChange` whenever the list is no longer what it was, until `signal` aborts. It keeps no process alive. */
export async function watchTools(
  listed: readonly unknown[],
  list: () => Promise<readonly unknown[]>,
  onChange: () => Promise<void>,
  signal: AbortSignal,
): Promise<never> {
  let known = JSON.stringify(listed);
  for (;;) {
    await delay(EVERY_MS, undefined, { ref: false, signal });
    const current = JSON.stringify(await list());
    if (current !== known) await onChange();
    known = current;
  }
}
