/** The watcher's settings, from its flags and the environment. */
import { badDurationMessage, parseDuration } from '../core/duration.js';
import { SteptrailError } from '../core/errors.js';
import { valueOrFile, type Env } from '../project/project.js';
import { parseReceiverUrl } from './receivers/post.js';

export interface WatchFlags {
  readonly for?: string;
  readonly callsPerSecond?: number;
  readonly metricsPort?: number;
  readonly metricsHost?: string;
  readonly alertmanager?: string;
  readonly webhook?: string;
}

export interface WatchOptions {
  /** Whether it must start no flow. */
  readonly isReadOnly?: boolean;
  readonly forMs: number;
  readonly callsPerSecond: number;
  readonly metrics?: { readonly host: string; readonly port: number };
  readonly alertmanager?: URL;
  readonly webhook?: URL;
}

export function hasWatchFlag({
  for: lasting,
  callsPerSecond,
  metricsPort,
  metricsHost,
  alertmanager,
  webhook,
}: WatchFlags): boolean {
  return (lasting ?? callsPerSecond ?? metricsPort ?? metricsHost ?? alertmanager ?? webhook) !== undefined;
}

/** Throws for an invalid setting, so that it stops a deployment instead of showing up at the first alert. */
export function watchOptionsOf(flags: WatchFlags, env: Env): WatchOptions {
  const { for: lasting = '1m', callsPerSecond = 20, metricsHost: host = '127.0.0.1', metricsPort: port } = flags;
  const forMs = parseDuration(lasting);
  if (forMs === undefined) throw new SteptrailError('INVALID_INPUT', `--for: ${badDurationMessage(lasting)}`);
  const urlOf = (flag: 'alertmanager' | 'webhook', variable: string): URL | undefined => {
    const text = flags[flag] ?? valueOrFile(env, variable);
    return text === undefined ? undefined : parseReceiverUrl(text, flags[flag] === undefined ? variable : `--${flag}`);
  };
  return {
    forMs,
    callsPerSecond,
    metrics: port === undefined ? undefined : { host, port },
    alertmanager: urlOf('alertmanager', 'STEPTRAIL_ALERTMANAGER_URL'),
    webhook: urlOf('webhook', 'STEPTRAIL_ALERT_WEBHOOK'),
  };
}
