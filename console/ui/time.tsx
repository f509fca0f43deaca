import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { formatDuration } from '../../core/duration.js';
import { localTime } from './local-time.js';

let offsetMs = 0;

/** Ages and durations count from Temporal's times, so they go by its clock and not by the browser's. */
export function setClock(now: string): void {
  offsetMs = Date.parse(now) - Date.now();
}

/** The current time, updated every `everyMs`. Without `everyMs`, it is never updated. */
export function useNow(everyMs?: number): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = everyMs === undefined ? undefined : setInterval(setTick, everyMs, (tick: number) => tick + 1);
    return () => {
      clearInterval(timer);
    };
  }, [everyMs]);
  return Date.now() + offsetMs;
}

/** In the reader's time zone, with the stored UTC time as its tooltip. */
export function Time({ iso }: { readonly iso: string }): VNode {
  return (
    <time dateTime={iso} title={iso}>
      {localTime(iso)}
    </time>
  );
}

function distance(ms: number): string {
  if (Math.abs(ms) < 60_000) return ms > 0 ? 'in under a minute' : 'just now';
  const text = formatDuration(Math.floor(Math.abs(ms) / 60_000) * 60_000);
  return ms > 0 ? `in ${text}` : `${text} ago`;
}

export function RelativeTime({ iso }: { readonly iso: string }): VNode {
  const now = useNow(20_000);
  return (
    <time dateTime={iso} title={localTime(iso)}>
      {distance(Date.parse(iso) - now)}
    </time>
  );
}
