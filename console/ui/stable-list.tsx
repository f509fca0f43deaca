/** Live lists whose buttons stay where they are, so that a click lands on what was read. */
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface Entry<T> {
  readonly key: string;
  /** The item as it was last seen. */
  readonly item: T;
  readonly isGone: boolean;
}

/** The items in the order in which they first came. One that goes keeps its place, until `forgetGone`. */
export function useEntries<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
): { entries: Entry<T>[]; forgetGone: () => void } {
  const known = useRef(new Map<string, Entry<T>>());
  const [, setTimesForgotten] = useState(0);
  const entries = new Map([...known.current].map(([key, entry]) => [key, { ...entry, isGone: true }]));
  for (const item of items) {
    const key = keyOf(item);
    entries.set(key, { key, item, isGone: false });
  }
  known.current = entries;
  return {
    entries: [...entries.values()],
    forgetGone() {
      known.current = new Map([...entries].filter(([, { isGone }]) => !isGone));
      setTimesForgotten((count) => count + 1);
    },
  };
}

interface Props<T> {
  readonly items: readonly T[];
  readonly keyOf: (item: T) => string;
  readonly class?: string;
  /** For the button that removes the entries which have gone. */
  readonly clearLabel: string;
  readonly children: (entry: Entry<T>) => ComponentChildren;
}

/** While the pointer is over it, each entry also keeps its height, and scrolls if it has more to say. */
export function StableList<T>({ items, keyOf, class: className = '', clearLabel, children }: Props<T>): VNode {
  const { entries, forgetGone } = useEntries(items, keyOf);
  const list = useRef<HTMLUListElement>(null);
  const isPointedAt = useRef(false);

  function holdHeights(isHeld: boolean): void {
    isPointedAt.current = isHeld;
    for (const row of list.current?.querySelectorAll<HTMLElement>(':scope > li') ?? []) {
      row.style.height = isHeld ? `${row.getBoundingClientRect().height}px` : '';
      row.style.overflowY = isHeld ? 'auto' : '';
    }
  }
  useLayoutEffect(() => {
    if (isPointedAt.current) holdHeights(true);
  }, [entries.length]);

  return (
    <>
      <ul
        ref={list}
        class={`stable-list ${className}`}
        onPointerEnter={() => {
          holdHeights(true);
        }}
        onPointerLeave={() => {
          holdHeights(false);
        }}
      >
        {entries.map((entry) => (
          <li key={entry.key} class={entry.isGone ? 'gone' : undefined}>
            {children(entry)}
          </li>
        ))}
      </ul>
      {entries.some(({ isGone }) => isGone) && (
        <div class="buttons end">
          <button class="quiet" onClick={forgetGone}>
            {clearLabel}
          </button>
        </div>
      )}
    </>
  );
}
