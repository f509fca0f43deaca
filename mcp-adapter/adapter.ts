import { isDeepStrictEqual } from 'node:util';
import type { DevAddresses } from '../project/dev/state.js';
import type { Env, Project } from '../project/project.js';
import type { Endpoint, Target } from '../project/temporal/target.js';
import type { Caller } from './caller.js';
import type { Actor } from './operations/actor.js';
import type { Health } from './operations/health/index.js';
import type { ConnectionLimits, Temporal } from './temporal/connect.js';

const MAX_CALL_MS = 60_000;

export interface AdapterOptions {
  /** In place of what the environment says. */
  readonly target?: Target;
  /** Gives the addresses of the project's `dev`, starting it if need be. Used when nothing names a server. */
  readonly dev?: (project: Project) => Promise<DevAddresses | undefined>;
  readonly limits?: ConnectionLimits;
}

/** Lets the calls that are under way finish. */
function closeLater({ gateway }: Temporal): void {
  setTimeout(() => void gateway.close(), MAX_CALL_MS).unref();
}

/** What the tools of one process share: the project, and the connection to Temporal with its caches. */
export class Adapter {
  #target: Promise<Target> | undefined;
  #temporal: Temporal | undefined;
  /** The connection that `preload` made, and the variables that it was made with. */
  #early: { readonly temporal: Temporal; readonly env: Env } | undefined;
  #ownConsoleUrl: string | null = null;
  /** Set while this process runs the watcher. Resolves to undefined if the watcher has no answer. */
  watchedHealth: ((since: number) => Promise<Health | undefined>) | undefined;

  constructor(
    readonly project: Project,
    private readonly options: AdapterOptions = {},
  ) {}

  target(): Promise<Target> {
    return (this.#target ??= import('../project/temporal/target.js').then(
      ({ resolveTarget }) => this.options.target ?? resolveTarget(this.project),
    ));
  }

  /** Says where this process serves the console. Replies link there, unless the environment names another address. */
  servesConsoleAt(url: string): void {
    this.#ownConsoleUrl = url;
  }

  /** A copy of this adapter, with its own rate-limited connection. */
  limitedTo(limits: ConnectionLimits): Adapter {
    const limited = new Adapter(this.project, { ...this.options, limits });
    limited.#ownConsoleUrl = this.#ownConsoleUrl;
    return limited;
  }

  async temporal(): Promise<Temporal> {
    const temporal = await this.#connected();
    const consoleUrl = temporal.endpoint.consoleUrl ?? this.#ownConsoleUrl;
    if (consoleUrl === temporal.endpoint.consoleUrl) return temporal;
    return (this.#temporal = { ...temporal, endpoint: { ...temporal.endpoint, consoleUrl } });
  }

  /** Loads Temporal's client and connects, ahead of the first call. It starts no `dev`, and throws if no server answers. */
  async preload(): Promise<void> {
    const [target, { endpointOf }, { connectTemporal }] = await Promise.all([
      this.target(),
      import('../project/temporal/target.js'),
      import('./temporal/connect.js'),
    ]);
    if (this.#temporal ?? this.#early) return;
    const { project, options } = this;
    const endpoint = endpointOf(project, target);
    const temporal = connectTemporal(project, endpoint, options.limits);
    const early = (this.#early = { temporal, env: project.env() });
    try {
      await temporal.gateway.connect();
    } catch (error) {
      // An open channel would dial again twice a second, for a client that may never make a call.
      if (this.#early === early) {
        this.#early = undefined;
        await temporal.gateway.close();
      }
      throw error;
    }
  }

  /** While the client was idle, `dev` may have moved, or `.env` may have got an encryption key. */
  #takeEarlyConnection(endpoint: Endpoint): Temporal | undefined {
    const early = this.#early;
    this.#early = undefined;
    if (!early) return undefined;
    const { temporal, env } = early;
    if (isDeepStrictEqual([env, temporal.endpoint], [this.project.env(), endpoint])) return temporal;
    closeLater(temporal);
    return undefined;
  }

  /** Temporal's client is slow to load, so a process starts without it. */
  async #connected(): Promise<Temporal> {
    const target = await this.target();
    if (this.#temporal && target.connection) return this.#temporal;
    const [{ endpointOf }, { connectTemporal }, dev] = await Promise.all([
      import('../project/temporal/target.js'),
      import('./temporal/connect.js'),
      target.connection ? undefined : this.options.dev?.(this.project),
    ]);
    // `dev` may come back on other ports.
    const endpoint = endpointOf(this.project, target, dev);
    const known = this.#temporal;
    const addressesOf = ({ connection, uiUrl, consoleUrl }: Endpoint): string =>
      [connection.address, uiUrl, consoleUrl].join(' ');
    if (known && addressesOf(known.endpoint) === addressesOf(endpoint)) return known;
    if (known) closeLater(known);
    this.#temporal =
      this.#takeEarlyConnection(endpoint) ?? connectTemporal(this.project, endpoint, this.options.limits);
    return this.#temporal;
  }

  /** Over HTTP, a caller may use only the project's task queue and those that the project lists. */
  async actorFor(caller: Caller): Promise<Actor> {
    const { taskQueue: ours } = await this.target();
    const mayUseQueue = (taskQueue: string): boolean =>
      !caller.isRemote || taskQueue === ours || this.project.settings().taskQueues.allow.includes(taskQueue);
    return { ...caller, mayUseQueue };
  }

  get openHistoryRequests(): number {
    return this.#temporal?.histories.openRequests ?? 0;
  }
}
