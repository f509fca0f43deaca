import { setTimeout as delay } from 'node:timers/promises';

/** Waits until `check` gives something truthy without throwing, and gives that. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 60_000): Promise<NonNullable<T>> {
  let last: unknown;
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await delay(100)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(`Timed out waiting for ${check.toString()}${last ? `\nIt last threw: ${String(last)}` : ''}`);
}
