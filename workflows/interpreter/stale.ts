import { STALE, type StaleStep } from '../resume-format.js';
import { StepFailure } from '../recorder/failure.js';
import { StepTrail } from '../recorder/step-trail.js';
import type { ActiveNode } from './environment.js';
import { FatalFailure } from './fatal.js';
import { identityOf } from './own-step.js';

/**
 * An earlier run made a write with other input than this run would send. Whoever retries must choose to keep or repeat
 * it.
 */
export class StaleWrite extends FatalFailure {
  constructor(stale: StaleStep) {
    const { path, reason, mayBeKept } = stale;
    const keep = mayBeKept ? `, or with keep ["${path}"] to let its result stand` : '';
    const message = `${path} ${reason}. If that is by mistake, correct the cause and retry. If not, retry with repeat ["${path}"] to take it as not done${keep}.`;
    super(new StepFailure(STALE, message, { body: stale }));
  }
}

/** Shows the failure as a main step of its own, which a later retry ignores. */
export async function failAsStale(active: ActiveNode, stale: StaleStep): Promise<never> {
  const error = new StaleWrite(stale);
  const attempt = { identity: identityOf(active), attempt: 1, substeps: 0 };
  await new StepTrail(active.env.run.journal, attempt).fail(error.failure);
  throw error;
}
