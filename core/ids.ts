/** Limits on the length of the ids and names that Temporal stores. */
import { digestOf } from './digest.js';
import { SteptrailError } from './errors.js';
import { truncate, textBytes } from './json.js';

/**
 * Temporal's SQL stores hold 255 characters, but by default the server accepts 1,000 bytes, and then fails to store
 * them without saying why. A server with a lower limit counts bytes, so a limit in bytes satisfies both.
 */
export const ID_BYTES = 255;

/** A shortened id ends in `~` and 32 hex digits. */
const KEPT_BYTES = ID_BYTES - 33;

export function isTooLong(id: string): boolean {
  return textBytes(id) > ID_BYTES;
}

/** @param what As in `The execution id`. */
export function tooLongMessage(what: string, id: string, most = ID_BYTES): string {
  return `${what} "${truncate(id, 60)}" has ${textBytes(id)} bytes, and Temporal can store at most ${most}. Use a shorter one.`;
}

/** @param most Lower for an id to which Temporal adds text of its own. */
export function assertIdFits(what: string, id: string, most = ID_BYTES): void {
  if (textBytes(id) > most) throw new SteptrailError('INVALID_INPUT', tooLongMessage(what, id, most));
}

/** The part of an id that shortening keeps. It ends between two characters. */
export function shortenedIdPrefix(id: string): string {
  let kept = '';
  let bytes = 0;
  for (const character of id) {
    bytes += textBytes(character);
    if (bytes > KEPT_BYTES) break;
    kept += character;
  }
  return kept;
}

/** An id that fits is left as it is. */
export function shortenId(id: string): string {
  return isTooLong(id) ? `${shortenedIdPrefix(id)}~${digestOf(id)}` : id;
}

/** Temporal names a queue's partitions `/_sys/NAME/NUMBER`, and those must fit too. */
export function assertQueueFits(taskQueue: string): void {
  assertIdFits('The task queue', taskQueue, ID_BYTES - '/_sys//999'.length);
}

/**
 * Temporal adds a prefix to a schedule's id. The timestamp that it adds to the ids of the runs is shorter than that.
 */
export function assertScheduleIdFits(scheduleId: string): void {
  assertIdFits('The schedule id', scheduleId, ID_BYTES - 'temporal-sys-scheduler:'.length);
}
