import { parseDuration } from '../core/duration.js';
import { HEARTBEAT, HEARTBEAT_TIMEOUT_GLOBAL } from '../core/heartbeats.js';
import type { Settings } from '../project/settings/index.js';

export function heartbeatIntervalMs({ worker }: Settings, isEmbedded: boolean): number {
  return parseDuration(worker.heartbeatInterval) ?? (isEmbedded ? HEARTBEAT.devIntervalMs : HEARTBEAT.intervalMs);
}

/** Gives a bundle's workflows the project's timeout. It goes after the code, so that the source map stays true. */
export function withHeartbeatTimeout(bundle: string, { worker }: Settings): string {
  const ms = parseDuration(worker.heartbeatTimeout) ?? HEARTBEAT.timeoutMs;
  const mapAt = bundle.lastIndexOf('\n//# sourceMappingURL=');
  return `${bundle.slice(0, mapAt)}\n;globalThis.${HEARTBEAT_TIMEOUT_GLOBAL} = ${ms};${bundle.slice(mapAt)}`;
}
