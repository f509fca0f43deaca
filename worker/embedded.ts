/** The real `temporal server start-dev`, on loopback, with its state under .steptrail/. */
import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { SteptrailError } from '../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../core/names.js';
import { databasePath } from '../project/dev/state.js';
import { readIfPresent } from '../platform/files.js';
import { NO_GRPC_PROXY } from '../platform/loopback.js';
import { endProcess, markOf, type ProcessMark } from '../platform/processes.js';
import type { Project } from '../project/project.js';
import { LOOPBACK } from './ports.js';

const RETENTION_SECONDS = 90 * 86_400;
const START_TIMEOUT_MS = 90_000;
const STOP_GRACE_MS = 5000;

/** The stock settings suit a cluster, and make each step of a lone run wait on polling limits. docs/internals/performance.md has the gain. */
const TUNING = {
  'system.enableActivityEagerExecution': true,
  'history.transferProcessorMaxPollRPS': 2000,
  'history.timerProcessorMaxPollRPS': 2000,
  // By default a timer can fire up to a second late.
  'history.timerProcessorMaxTimeShift': '250ms',
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

/**
 * A test fires one timer after another and waits for each. It waits likewise for a run that continues as new at once.
 */
const THROW_AWAY_TUNING = {
  ...TUNING,
  'history.timerProcessorMaxTimeShift': '5ms',
  'history.workflowIdReuseMinimalInterval': '0s',
};

export interface EmbeddedOptions {
  readonly binary: string;
  readonly namespace: string;
  readonly port: number;
  /** Without it the server is a throwaway one: it has no Web UI, and keeps its runs in memory. */
  readonly uiPort?: number;
  /** Where the Web UI sends encrypted and offloaded payloads. */
  readonly codecUrl?: string;
}

export interface Embedded {
  readonly process: ProcessMark;
  readonly address: string;
  readonly uiUrl: string;
  /** Rejects when the server exits, with the end of its log. */
  readonly ended: Promise<never>;
  /** Resolves once the server answers. */
  ready(): Promise<void>;
  stop(): Promise<void>;
}

function argumentsOf(project: Project, { namespace, port, uiPort, codecUrl }: EmbeddedOptions): string[] {
  const lasting = [
    ...['--ui-port', String(uiPort)],
    ...['--db-filename', databasePath(project)],
    ...['--sqlite-pragma', 'journal_mode=WAL'],
  ];
  const [keeping, tuning] = uiPort === undefined ? [['--headless'], THROW_AWAY_TUNING] : [lasting, TUNING];
  return [
    ...['server', 'start-dev'],
    ...['--ip', LOOPBACK],
    ...['--port', String(port)],
    ...['--log-level', 'error'],
    ...keeping,
    ...['--namespace', namespace],
    ...Object.entries(SEARCH_ATTRIBUTES).flatMap(([name, type]) => ['--search-attribute', `${name}=${type}`]),
    ...Object.entries(tuning).flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${JSON.stringify(value)}`]),
    ...(codecUrl === undefined ? [] : ['--ui-codec-endpoint', codecUrl]),
  ];
}

/** Waits until the server answers, and raises the namespace's retention from the stock 24 hours. */
async function prepareNamespace(address: string, namespace: string, hasEnded: () => boolean): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!hasEnded()) {
    await delay(40);
    // A new connection each time, since gRPC backs off for seconds after a refusal.
    const connection = Connection.lazy({ address, channelArgs: NO_GRPC_PROXY, interceptors: [] });
    try {
      await connection.withDeadline(Date.now() + 5000, async () => {
        const { config } = await connection.workflowService.describeNamespace({ namespace });
        const current = config?.workflowExecutionRetentionTtl;
        if (current && Number(current.seconds) >= RETENTION_SECONDS) return;
        await connection.workflowService.updateNamespace({
          namespace,
          config: { workflowExecutionRetentionTtl: { seconds: RETENTION_SECONDS as never } },
        });
      });
      return;
    } catch (cause) {
      if (Date.now() > deadline)
        throw new SteptrailError(
          'UNAVAILABLE',
          `Temporal did not start within ${START_TIMEOUT_MS / 1000} s. See .steptrail/temporal.log.`,
          { cause },
        );
    } finally {
      await connection.close();
    }
  }
}

export function startEmbedded(project: Project, options: EmbeddedOptions): Embedded {
  const logPath = project.statePath('temporal.log');
  const log = openSync(logPath, 'w');
  // The CLI reads TEMPORAL_* variables as flags, and has no use for our secrets.
  const inherited = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|STEPTRAIL)_/.test(name)),
  );
  // Go collects garbage less often, at the cost of some memory.
  const env = { GOGC: '300', ...inherited };
  // In its own process group, Ctrl-C does not reach it before the worker has stopped.
  const child = spawn(options.binary, argumentsOf(project, options), {
    stdio: ['ignore', log, log],
    env,
    detached: true,
    windowsHide: true,
  });
  closeSync(log);

  const isThrowAway = options.uiPort === undefined;
  let hasEnded = false;
  const ended = new Promise<never>((_, reject) => {
    const end = (why: string): void => {
      hasEnded = true;
      const lastLines = (readIfPresent(logPath)?.toString() ?? '').trim().split('\n').slice(-3).join('\n');
      reject(
        new SteptrailError(
          'UNAVAILABLE',
          `Temporal ${why}. ${isThrowAway ? 'Its log' : 'Its log is .steptrail/temporal.log, which'} ends:\n${lastLines}`,
        ),
      );
    };
    child.once('error', ({ message }) => {
      end(`cannot be run (${message})`);
    });
    child.once('exit', (code, signal) => {
      end(`stopped (${signal ?? `exit code ${String(code)}`})`);
    });
  });
  ended.catch(() => undefined);

  // A program that could not be run has no id, so it gets a mark that matches no process.
  const mark = child.pid === undefined ? { pid: process.pid, started: 'never' } : markOf(child.pid);
  const address = `${LOOPBACK}:${options.port}`;
  return {
    process: mark,
    address,
    uiUrl: `http://${LOOPBACK}:${options.uiPort ?? 0}`,
    ended,
    ready: () => Promise.race([ended, prepareNamespace(address, options.namespace, () => hasEnded)]),
    stop: () => endProcess(mark, STOP_GRACE_MS),
  };
}
