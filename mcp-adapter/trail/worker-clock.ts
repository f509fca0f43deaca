/** A heartbeat has its worker's time, and Temporal does not say when it came. */
import { HEARTBEAT_SLACK_MS, DEFAULT_HEARTBEAT_MS, lastSeen, type Poller, type WorkerHeartbeat } from './task-queue.js';

/** How far a worker's clock must at least be ahead of the server's, or if negative, behind. */
function provenSkewMs(beat: WorkerHeartbeat, isLatestOfIdentity: boolean, lastPollAt: number, now: number): number {
  if (beat.at > now) return beat.at - now;
  // The poll may be that of a new process with the same identity, as when a container restarts.
  if (beat.hasShutDown || !isLatestOfIdentity) return 0;
  // A worker that polls also sends heartbeats.
  const earliestBeatAt = lastPollAt - (beat.intervalMs ?? DEFAULT_HEARTBEAT_MS) - HEARTBEAT_SLACK_MS;
  return Math.min(0, beat.at - earliestBeatAt);
}

/** The heartbeats, with their times moved to the server's clock as far as its own times show them to be off. */
export function onServerClock(
  beats: readonly WorkerHeartbeat[],
  pollers: readonly Poller[],
  now: number,
): WorkerHeartbeat[] {
  return beats.map((beat) => {
    const isLatest = !beats.some(({ identity, at }) => identity === beat.identity && at > beat.at);
    const lastPollAt = lastSeen(pollers.filter(({ identity }) => identity === beat.identity));
    const skewMs = provenSkewMs(beat, isLatest, lastPollAt, now);
    return { ...beat, at: beat.at - skewMs, startedAt: beat.startedAt - skewMs };
  });
}
