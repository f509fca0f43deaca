import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as delay } from 'node:timers/promises';
import type { Interceptor } from '@grpc/grpc-js';
import {
  Connection,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type WorkflowService,
} from '@temporalio/client';
import type proto from '@temporalio/proto';
import { directIfLoopback } from '../../platform/loopback.js';
import { ServerClock } from '../../project/temporal/server-clock.js';
import { assertSupportedServer } from '../../project/temporal/server-version.js';
import type { Endpoint } from '../../project/temporal/target.js';
import { callBudget } from './call-budget.js';
import { cancelledOnceClosed } from './closed-connection.js';
import { isBusy, isClosing, namespaceLost, translate, unknownOutcome } from './errors.js';
import { keepingTrailers } from './query-failure.js';

/** Leaves a tool time to answer UNAVAILABLE within 10 s. */
const CALL_TIMEOUT_MS = 7000;

/** The calls that `ListPace` spaces out. */
const PACED = /\/(ListWorkflowExecutions|CountWorkflowExecutions|ListSchedules|ListWorkers)$/;

const UPDATE = /\/UpdateWorkflowExecution$/;

/** An interceptor is told nothing of its caller, so it finds that caller's `isSentOnce` here. */
const sendsOnce = new AsyncLocalStorage<boolean>();

/**
 * A paced call that the server finds too many goes back to its pace. Repeated here, it would add to the crowd and use up its deadline.
 * An update that finds its run closing goes back to `Messages`, which knows of the next run.
 */
function retrying(): Interceptor {
  const usual = defaultGrpcRetryOptions({ maxAttempts: 7, maxIntervalMs: () => 600 });
  const unless = (isFinal: (status: unknown) => boolean): Interceptor =>
    makeGrpcRetryInterceptor({
      ...usual,
      retryableDecider: (attempt, status) => !isFinal(status) && usual.retryableDecider(attempt, status),
    });
  const [ofPaced, ofUpdates, ofOthers] = [unless(isBusy), unless(isClosing), makeGrpcRetryInterceptor(usual)];
  // A busy server has not acted.
  const ofSentOnce = unless((status) => !isBusy(status));
  return (options, next) => {
    if (sendsOnce.getStore()) return ofSentOnce(options, next);
    const { path } = options.method_definition;
    if (PACED.test(path)) return ofPaced(options, next);
    return (UPDATE.test(path) ? ofUpdates : ofOthers)(options, next);
  };
}

export interface CallOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** What the call does to its subject, as in `started`. If no answer comes, the error says that it may have happened. */
  readonly change?: string;
  /**
   * For a call that makes a new run under an id that is in use. Temporal knows a repeated start only while the run that it made is
   * the latest, and a repeated reset not at all, so sending it again after a lost answer could make a second run.
   */
  readonly isSentOnce?: boolean;
}

/** The connection to one namespace. Every call to Temporal goes through `call`. */
export class Gateway {
  readonly namespace: string;
  readonly connection: Connection;
  /** Absent for `dev`'s server, which has this machine's clock. */
  readonly #clock: ServerClock | undefined;
  #hasAnswered = false;
  #isSupported = false;
  #isClosed = false;
  /** Settles when the check of the server's version that is under way has ended, however it does. */
  #versionCheck: Promise<unknown> | undefined;

  constructor(
    readonly endpoint: Endpoint,
    callsPerSecond?: number,
  ) {
    this.namespace = endpoint.namespace;
    this.connection = Connection.lazy({
      ...endpoint.connection,
      channelArgs: {
        ...directIfLoopback(endpoint.connection.address),
        // By default a channel waits up to two minutes before it notices that the server is back.
        'grpc.initial_reconnect_backoff_ms': 100,
        'grpc.max_reconnect_backoff_ms': 500,
        // One page of a history can pass gRPC's usual 4 MB.
        'grpc.max_receive_message_length': 128 * 1024 * 1024,
      },
      interceptors: [
        keepingTrailers,
        retrying(),
        ...(callsPerSecond === undefined ? [] : [callBudget(callsPerSecond)]),
        cancelledOnceClosed(() => this.#isClosed),
      ],
    });
    this.#clock = endpoint.isEmbedded ? undefined : new ServerClock(this.connection, this.namespace);
  }

  /** Does now what the first call would have to wait for. It asks the server only for its version. */
  connect(): Promise<void> {
    return this.connection.withDeadline(Date.now() + CALL_TIMEOUT_MS, () => this.#ensureSupported(CALL_TIMEOUT_MS));
  }

  /** `serverNow()` is right once a call has been answered. This is for a time that goes into the first call. */
  async readClock(): Promise<void> {
    if (!this.#hasAnswered) await this.#clock?.readOnce();
  }

  /** Makes calls under a deadline, and translates their errors. `subject` names what is asked for, as in `The execution "x"`. */
  async call<T>(
    subject: string,
    work: (service: WorkflowService) => Promise<T>,
    { timeoutMs = CALL_TIMEOUT_MS, signal, change, isSentOnce }: CallOptions = {},
  ): Promise<T> {
    const { connection } = this;
    const send = async (): Promise<T> => {
      if (!this.#isSupported) await this.#ensureSupported(timeoutMs);
      return isSentOnce ? sendsOnce.run(true, work, connection.workflowService) : work(connection.workflowService);
    };
    try {
      const answer = await connection.withDeadline(
        Date.now() + timeoutMs,
        signal ? () => connection.withAbortSignal(signal, send) : send,
      );
      await this.readClock();
      this.#hasAnswered = true;
      this.#clock?.refresh();
      return answer;
    } catch (error) {
      const inDoubt = change === undefined ? undefined : unknownOutcome(error, this.endpoint, subject, change);
      const lost = this.#hasAnswered ? namespaceLost(error, this.endpoint) : undefined;
      throw inDoubt ?? lost ?? translate(error, this.endpoint, subject);
    }
  }

  /** A check runs under its caller's deadline and signal, so another caller shares its success and not its failure. */
  async #ensureSupported(timeoutMs: number): Promise<void> {
    if (this.#versionCheck) await Promise.race([this.#versionCheck, delay(timeoutMs, undefined, { ref: false })]);
    if (this.#isSupported) return;
    const check = this.#checkVersion();
    this.#versionCheck ??= check.catch(() => undefined).finally(() => (this.#versionCheck = undefined));
    await check;
  }

  async #checkVersion(): Promise<void> {
    const { serverVersion } = await this.connection.workflowService.getSystemInfo({});
    assertSupportedServer(serverVersion, this.endpoint);
    this.#isSupported = true;
  }

  /** Throws unless Temporal answers, accepts our credentials and has the namespace. */
  async assertNamespace(timeoutMs: number): Promise<void> {
    await this.describeNamespace(timeoutMs);
  }

  describeNamespace(timeoutMs?: number): Promise<proto.temporal.api.workflowservice.v1.IDescribeNamespaceResponse> {
    const { namespace } = this;
    return this.call('The namespace', (service) => service.describeNamespace({ namespace }), { timeoutMs });
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.connection.close();
  }
}
