/**
 * Ids in Temporal belong to a namespace, but each task queue in it may be another project's, or another stage of this one.
 * So an id that Steptrail derives, from a key or from a flow's file, goes to the first task queue that uses it.
 * Any other gets the same id with its own name added.
 */
import { sha256 } from '../../platform/hash.js';

/** A name that is long, or would need quoting in a command, is replaced by its hash. */
export function idOnQueue(id: string, taskQueue: string): string {
  return `${id}@${/^[\w.-]{1,40}$/.test(taskQueue) ? taskQueue : sha256(taskQueue, 16)}`;
}
