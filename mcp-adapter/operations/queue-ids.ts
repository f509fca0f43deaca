/**
 * Temporal's ids are unique in a namespace, but its task queues may belong to different projects or stages. So an id
 * that Steptrail derives, from a key or from a flow's file, goes to the first task queue that uses it. Any other queue
 * gets the same id with the queue's name appended.
 */
import { sha256 } from '../../platform/hash.js';

/** A name that is long, or would need quoting in a command, is replaced by its hash. */
export function idOnQueue(id: string, taskQueue: string): string {
  return `${id}@${/^[\w.-]{1,40}$/.test(taskQueue) ? taskQueue : sha256(taskQueue, 16)}`;
}
