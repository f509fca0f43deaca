/** Makes a button act only on a click that was aimed at it. */
import { useEffect } from 'preact/hooks';

/** A second tap this soon and this near is part of the first. */
const SECOND_TAP = { ms: 1000, pixels: 30 };

/** What lay under the pointer when the reader last put it somewhere. */
interface Aim {
  readonly button: Element | null;
  readonly label: string | undefined;
  readonly event: MouseEvent;
}

function aimOf(event: MouseEvent): Aim {
  const button = event.target instanceof Element ? event.target.closest('button') : null;
  return { button, label: button?.textContent, event };
}

function isSecondTap(first: MouseEvent, second: MouseEvent): boolean {
  const distance = Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY);
  return second.timeStamp - first.timeStamp < SECOND_TAP.ms && distance < SECOND_TAP.pixels;
}

/**
 * Between aiming and clicking, another button may appear under the pointer: a dialog's confirmation, or Resume in place
 * of Pause. So buttons ignore the second click of a double click, a second tap, a key that is held down, and a click
 * from a mouse that has not moved since the button appeared under it.
 * @param onMissed Called in the last of those cases, since the user may have meant that click.
 */
export function useSingleClicks(onMissed: () => void): void {
  useEffect(() => {
    let mouse: Aim | undefined;
    let tap: Aim | undefined;
    let isTouch = false;

    function onClick(event: MouseEvent): void {
      // A click that a key made has a `detail` of 0.
      if (event.detail === 0) return;
      const now = aimOf(event);
      const before = isTouch ? (tap && isSecondTap(tap.event, event) ? tap : undefined) : mouse;
      const hasChanged = before !== undefined && (before.button !== now.button || before.label !== now.label);
      if (isTouch) tap = hasChanged ? tap : now;
      else if (event.detail === 1) mouse = now;
      if (!now.button || (event.detail === 1 && !hasChanged)) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.detail === 1 && !isTouch) onMissed();
    }

    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    addEventListener('click', onClick, options);
    addEventListener('pointerdown', ({ pointerType }) => (isTouch = pointerType !== 'mouse'), options);
    addEventListener('pointermove', (event) => (mouse = event.buttons === 0 ? aimOf(event) : mouse), options);
    // Scrolling brings the button under the pointer on purpose.
    addEventListener('wheel', () => (mouse = undefined), { ...options, passive: true });
    addEventListener(
      'keydown',
      (event) => {
        if (event.repeat && event.key === 'Enter' && event.target instanceof HTMLButtonElement) event.preventDefault();
      },
      options,
    );
    return () => {
      listening.abort();
    };
  }, []);
}
