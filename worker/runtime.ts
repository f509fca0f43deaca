import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import type { Logger } from 'pino';
import { messageOf } from '../core/json.js';

/** A run's own failures are in its history, where they may be encrypted. They say nothing about the worker. */
const ROUTINE = /^(Activity failed|Workflow failed|Activity not found on completion)/;
/** The SDK logs this for each rate limit's worker, which is meant to run only actions. */
const OF_ACTION_WORKER = /^No workflows registered/;

const LEVELS = { TRACE: 'debug', DEBUG: 'debug', INFO: 'info', WARN: 'warn', ERROR: 'error' } as const;

let isInstalled = false;

/** Sends the SDK's log to ours, and serves its Prometheus metrics if asked. Only the first call in a process counts. */
export function installRuntime(log: Logger, metricsAddress: string | undefined): void {
  if (isInstalled) return;
  isInstalled = true;
  const logger = new DefaultLogger('INFO', ({ level, message, meta = {} }) => {
    const { workflowId, runId, workflowType, activityType, error, sdkComponent } = meta as Record<string, unknown>;
    const where = { workflowId, runId, workflowType, activityType };
    const isFromUserCode = sdkComponent === 'workflow' || sdkComponent === 'activity';
    const isRoutine = ROUTINE.test(message) || OF_ACTION_WORKER.test(message) || (level === 'INFO' && !isFromUserCode);
    if (isRoutine) log.debug(where, message);
    else log[LEVELS[level]]({ ...where, error: error === undefined ? undefined : messageOf(error) }, message);
  });
  Runtime.install({
    logger,
    // The command that owns the process decides the order in which things stop.
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
      metrics: metricsAddress === undefined ? undefined : { prometheus: { bindAddress: metricsAddress } },
    },
  });
}
