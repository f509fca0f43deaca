/** One OAuth token for all the calls of a worker. */
import { addAbortListener, setMaxListeners } from 'node:events';

/** A token is renewed this long before it expires, or halfway through a shorter life. */
const RENEWAL_MARGIN_MS = 60_000;
/** When an API refuses a new token too, the token is not the cause. No other is fetched for this long. */
const PAUSE_AFTER_FUTILE_RENEWAL_MS = 10_000;

export interface Grant {
  readonly value: string;
  /** Undefined when the server does not say. The token is then used until it is refused. */
  readonly lifeMs?: number;
}

export interface Token {
  readonly value: string;
  readonly renewAt: number;
  readonly expiresAt: number;
  /** Until then, a 401 does not trigger a renewal. Cleared once the API has accepted the token. */
  keepUntil?: number;
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  // An action's parallel requests share its signal, as do those of an MCP session. With the usual 0, Node 20 breaks `fetch`.
  setMaxListeners(Infinity, signal);
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => {
      reject(signal.reason as Error);
    });
    void work.then(resolve, reject).finally(() => {
      listener[Symbol.dispose]();
    });
  });
}

export class SharedToken {
  #current: Token | undefined;
  #fetching: Promise<Token> | undefined;
  #wasRefused = false;

  constructor(private readonly now: () => number = Date.now) {}

  /** Others share the request, so a call that is aborted only stops waiting for it. */
  async get(request: () => Promise<Grant>, signal?: AbortSignal): Promise<Token> {
    signal?.throwIfAborted();
    if (this.#current && this.now() < this.#current.renewAt) return this.#current;
    const fetching = (this.#fetching ??= this.#fetch(request).finally(() => (this.#fetching = undefined)));
    return signal ? unlessAborted(fetching, signal) : fetching;
  }

  accepted(token: Token): void {
    token.keepUntil = undefined;
  }

  /** Records a 401, and returns whether `get` now has another token to try. */
  refused(token: Token): boolean {
    // Another call got a 401 too, and has already replaced the token.
    if (token !== this.#current) return true;
    if (this.now() < (token.keepUntil ?? 0)) return false;
    this.#current = undefined;
    this.#wasRefused = true;
    return true;
  }

  async #fetch(request: () => Promise<Grant>): Promise<Token> {
    const askedAt = this.now();
    try {
      const { value, lifeMs = Infinity } = await request();
      const expiresAt = askedAt + lifeMs;
      const renewAt = expiresAt - Math.min(RENEWAL_MARGIN_MS, lifeMs / 2);
      const keepUntil = this.#wasRefused ? this.now() + PAUSE_AFTER_FUTILE_RENEWAL_MS : undefined;
      this.#wasRefused = false;
      return (this.#current = { value, renewAt, expiresAt, keepUntil });
    } catch (error) {
      // An early renewal that fails costs nothing while the old token is still good.
      if (this.#current && this.now() < this.#current.expiresAt) return this.#current;
      throw error;
    }
  }
}
