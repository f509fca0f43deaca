import { Project } from '../project/project.js';
import type { Settings } from '../project/settings/index.js';

/** The project as the worker of a test sees it: with the `vars` of the current case. */
export class CaseProject extends Project {
  #ofCase: Settings | undefined;

  useVars(vars: Settings['vars'] | undefined): void {
    const settings = super.settings();
    this.#ofCase = vars && { ...settings, vars: { ...settings.vars, ...vars } };
  }

  override settings(): Settings {
    return this.#ofCase ?? super.settings();
  }
}
