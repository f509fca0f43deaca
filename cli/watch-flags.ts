import type { Command } from 'commander';
import { integer, port } from './define-command.js';

/** Adds what `watch` and `serve --watch` take. The defaults are the watcher's own, so that `serve` can tell what was given. */
export function withWatchFlags(command: Command): Command {
  return command
    .option('--for <duration>', 'how long a cause must last before it fires (default: 1m)')
    .option(
      '--calls-per-second <n>',
      "the watcher's limit on calls to Temporal each second (default: 20)",
      integer(5, 1000),
    )
    .option('--webhook <url>', 'post each alert there (default: STEPTRAIL_ALERT_WEBHOOK)')
    .option('--alertmanager <url>', 'send alerts to it (default: STEPTRAIL_ALERTMANAGER_URL)')
    .option('--metrics-port <port>', "serve the watcher's Prometheus metrics at /metrics", port)
    .option('--metrics-host <host>', 'the address to serve the metrics on (default: 127.0.0.1)');
}
