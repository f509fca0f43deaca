import { Connection } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import type { Logger } from 'pino';
import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { NO_GRPC_PROXY } from '../platform/loopback.js';
import { ServerClock } from '../project/temporal/server-clock.js';
import { assertSupportedServer } from '../project/temporal/server-version.js';
import type { Endpoint } from '../project/temporal/target.js';
import { registerSearchAttributes } from './search-attributes.js';

const TIMEOUT_MS = 15_000;
const CLOCK_CHECK_MS = 10_000;

export interface WorkerConnections {
  /** For the SDK's workers. */
  readonly native: NativeConnection;
  /** For our own calls. Unlike the native one, it can cancel a poll. */
  readonly client: Connection;
  close(): Promise<void>;
}

export async function connect(endpoint: Endpoint, log: Logger): Promise<WorkerConnections> {
  const { connection, namespace, isEmbedded } = endpoint;
  const unreachable = (error: unknown): never => {
    // The native core nests its errors as Rust prints them, and the innermost message is the cause.
    const reason = /message: "([^"]+)"[^"]*$/.exec(messageOf(error))?.[1] ?? messageOf(error);
    throw new SteptrailError(
      'UNAVAILABLE',
      `Temporal at ${connection.address} cannot be reached (${reason}). Check that it runs, and the TEMPORAL_* settings.`,
    );
  };
  const native = await NativeConnection.connect(connection).catch(unreachable);
  // The native connection, which has just succeeded, uses no proxy.
  const direct = { ...connection, channelArgs: NO_GRPC_PROXY };
  // No automatic retries: a call that was still retrying would throw outside any handler once the connection closed.
  const client = Connection.lazy({ ...direct, interceptors: [] });
  const operator = Connection.lazy(direct);
  const clock = new ServerClock(client, namespace);
  // `dev`'s server has this machine's clock.
  const timer = isEmbedded ? undefined : setInterval(clock.refresh.bind(clock), CLOCK_CHECK_MS).unref();
  async function close(): Promise<void> {
    clearInterval(timer);
    await Promise.allSettled([native.close(), client.close()]);
  }

  try {
    const { serverVersion } = await operator
      .withDeadline(Date.now() + TIMEOUT_MS, () => operator.workflowService.getSystemInfo({}))
      .catch(unreachable);
    assertSupportedServer(serverVersion, endpoint);
    await Promise.all([registerSearchAttributes(operator, namespace, log), isEmbedded || clock.readOnce()]);
  } catch (error) {
    await close();
    throw error;
  } finally {
    await operator.close();
  }
  return { native, client, close };
}
