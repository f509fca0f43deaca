import { useRef } from 'preact/hooks';
import { joinedScan } from '../../mcp-adapter/replies/joined-scan.js';
import type { Health } from './replies.js';
import { useFeed, type Loaded } from './use-feed.js';

/** A scan reads every open run, so it is repeated at most this often, and takes at most a fifth of the time. */
const MIN_REST_MS = 10_000;
const REST_PER_SCAN = 4;
/** A watcher's findings cost Temporal nothing. */
const WATCHED_REST_MS = 3000;

/** The namespace's health, scanned repeatedly. */
export function useHealth(since: string): Loaded<Health> {
  // Only the first scan shows partial results. In a later one, the causes that it has not reached would seem to be
  // gone.
  const scannedPeriod = useRef<string>(undefined);
  return useFeed<Health>(since, async ({ call, publish, rest }) => {
    for (;;) {
      const began = Date.now();
      let last = await call('workflow_health', { since, fromWatcher: true });
      const pages = [last];
      while (last.cursor !== null) {
        if (scannedPeriod.current !== since) publish(await joinedScan(pages, last));
        last = await call('workflow_health', { cursor: last.cursor });
        pages.push(last);
      }
      publish(await joinedScan(pages, last));
      scannedPeriod.current = since;
      const afterScanMs = Math.max(MIN_REST_MS, REST_PER_SCAN * (Date.now() - began));
      await rest(last.asOf === undefined ? afterScanMs : WATCHED_REST_MS);
    }
  });
}
