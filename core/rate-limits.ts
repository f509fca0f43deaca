/** Temporal limits the rate of a whole task queue, so each rate limit has a queue of its own. */

/** The local activity by which `step()` learns that a rate limit exists. A definition's are checked as it loads. */
export const CHECK_RATE_LIMIT = 'steptrail.rate_limit';

export function rateLimitQueue(taskQueue: string, name: string): string {
  return `${taskQueue}.rate.${name}`;
}

export function isRateLimitQueue(taskQueue: string): boolean {
  return /\.rate\.[\w-]+$/.test(taskQueue);
}

/** The rate limit that an activity is under, told from its task queue and its workflow's. */
export function rateLimitOf(activityQueue: string | undefined, workflowQueue: string): string | undefined {
  const prefix = rateLimitQueue(workflowQueue, '');
  return activityQueue?.startsWith(prefix) ? activityQueue.slice(prefix.length) : undefined;
}
