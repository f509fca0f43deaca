import { SteptrailError } from '../../core/errors.js';
import { NOT_ENCRYPTED, type RunLabels } from '../../core/run-labels.js';
import { knownSecrets } from './known.js';
import type { Project } from '../project.js';
import { Scrubber } from './scrub.js';

/**
 * A masked label would find the wrong runs, so one that holds a secret is refused.
 *
 * @throws SteptrailError with the code INVALID_INPUT.
 */
export function assertNoSecretInLabels(project: Project, labels: RunLabels = {}): void {
  for (const [name, value] of Object.entries(labels)) {
    const scrubber = new Scrubber(knownSecrets(project.env(), project.settings()));
    if (scrubber.appearsIn(`${name}=${value}`))
      throw new SteptrailError(
        'INVALID_INPUT',
        `The label "${scrubber.message(name)}" would hold a secret. ${NOT_ENCRYPTED} If the value need not be secret, move it to \`vars\`.`,
      );
  }
}
