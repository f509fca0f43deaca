import type { RunEnvironment } from '../../core/environment.js';
import { inEnvironment, withEnvFlag } from '../../project/settings/environments.js';
import { ActionError } from '../action.js';

/** A run brings the vars of its environment, and a worker has the secrets and connections of its own. They must not mix. */
export function assertSameEnvironment(
  action: string,
  ofRun: RunEnvironment | undefined,
  ofWorker: string | undefined,
): void {
  if (ofRun === undefined || ofRun === (ofWorker ?? null)) return;
  throw new ActionError(
    `${action} was not called: the run was started ${inEnvironment(ofRun)}, and this worker runs ${inEnvironment(ofWorker)}. ` +
      `If the run is for this worker, start a new one ${withEnvFlag(ofWorker)}. ` +
      `Otherwise retry it once its task queue has only workers that run ${withEnvFlag(ofRun)}. ` +
      'Give each environment its own TEMPORAL_TASK_QUEUE, in .env.NAME.',
  );
}
