/** Keeps a page's data current. */
import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { CallError, type Client } from 'steptrail/client';
import { pause } from '#client/pause';
import { useHost } from '../host.js';

const RETRY_MS = { outage: 2000, other: 15_000 };

/** Counts the changes that this page has made. Each change reloads every feed at once. */
export const ChangeCount = createContext(0);

export interface Loaded<T> {
  /** The latest data. It is kept after an error, and so are the forms that were made from it. */
  readonly data?: T;
  readonly error?: unknown;
}

export interface FeedContext<T> {
  readonly call: Client['call'];
  readonly publish: (data: T) => void;
  /** Waits that long, and then for as long as the tab is hidden. */
  readonly rest: (ms: number) => Promise<void>;
}

/** A browser gives a server six connections, and hidden tabs must not hold them all. */
function untilVisible(signal: AbortSignal): Promise<unknown> {
  if (!document.hidden) return Promise.resolve();
  return new Promise((resolve) => {
    document.addEventListener('visibilitychange', resolve, { once: true, signal });
  });
}

/**
 * Runs `feed` while the component is shown, and again after an error, so that a page survives a server restart.
 * @param key Identifies the data. When it changes, the old data is dropped.
 */
export function useFeed<T>(key: string, feed: (context: FeedContext<T>) => Promise<void>): Loaded<T> {
  const host = useHost();
  const changeCount = useContext(ChangeCount);
  const [state, setState] = useState<Loaded<T> & { readonly key: string }>({ key });

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const context: FeedContext<T> = {
      call: (tool, args) => host.call(tool, args, { signal }),
      publish(data) {
        if (!signal.aborted) setState({ key, data });
      },
      async rest(ms) {
        await pause(ms, signal);
        await untilVisible(signal);
      },
    };
    function restart(error: unknown): void {
      if (signal.aborted) return;
      setState((last) => ({ key, data: last.key === key ? last.data : undefined, error }));
      const isOutage = error instanceof CallError && error.retryable;
      context
        .rest(isOutage ? RETRY_MS.outage : RETRY_MS.other)
        .then(() => feed(context))
        .catch(restart);
    }
    feed(context).catch(restart);
    return () => {
      controller.abort();
    };
  }, [key, host, changeCount]);

  return state.key === key ? state : {};
}

/** Loads once, or repeatedly with `everyMs`. */
export function useQuery<T>(key: string, load: (call: Client['call']) => Promise<T>, everyMs?: number): Loaded<T> {
  return useFeed<T>(key, async ({ call, publish, rest }) => {
    publish(await load(call));
    while (everyMs !== undefined) {
      await rest(everyMs);
      publish(await load(call));
    }
  });
}
