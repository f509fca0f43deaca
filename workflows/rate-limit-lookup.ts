/**
 * No worker takes a call under a rate limit that does not exist, so `step()` first checks that it does. A step may
 * gain, lose or change its limit while runs are in flight, so a replay follows history, and not the code's options.
 */
import { patched, workflowInfo } from '@temporalio/workflow';
import { RECORDED_CHOICES } from '../core/patches.js';
import { CHECK_RATE_LIMIT } from '../core/rate-limits.js';
import { toStepFailure } from './recorder/failure.js';
import type { Journal } from './recorder/journal.js';

// Temporal evaluates this module anew for each run.
let stepsBegun = 0;
/** By name. A lookup that failed is forgotten, since the limit may be added later. */
const lookups = new Map<string, Promise<unknown>>();
/** The last lookup, until it ends. The journal runs them one after another. */
let underWay: Promise<void> | undefined;

function startLookup(journal: Journal, name: string): Promise<unknown> {
  const lookup = journal.ask(CHECK_RATE_LIMIT, name, 'Look up a rate limit');
  lookups.set(name, lookup);
  const ended: Promise<void> = lookup
    .catch(() => lookups.delete(name))
    .then(() => {
      if (underWay === ended) underWay = undefined;
    });
  underWay = ended;
  return lookup;
}

/**
 * Called once by each step. Returns a promise for the step to await, if any, which rejects when its limit does not
 * exist. Every step awaits a lookup that is in progress, so that the order of steps does not depend on which have a
 * limit.
 */
export function lookUpRateLimit(journal: Journal, name: string | undefined): Promise<unknown> | undefined {
  const patch = stepsBegun === 0 ? RECORDED_CHOICES.rateLimits : `${RECORDED_CHOICES.rateLimits}-${stepsBegun}`;
  stepsBegun++;
  const earlier = name === undefined ? undefined : lookups.get(name);
  const isNewName = name !== undefined && earlier === undefined;
  const looksUp = (isNewName || workflowInfo().unsafe.isReplaying) && patched(patch);
  const own = looksUp ? startLookup(journal, name ?? '') : earlier;
  return underWay?.then(() =>
    Promise.resolve(own).catch((error: unknown) => {
      throw toStepFailure(error);
    }),
  );
}
