import { joinPath } from '../../../core/label.js';
import { STANDING, type Resume } from '../../../workflows/resume-format.js';
import type { PayloadDecoder } from '../../temporal/decode.js';
import type { Execution } from '../../trail/execution.js';
import { runsSinceRetry } from '../../trail/untaken-signals.js';
import { storedState } from '../stored-state.js';

function keptIn({ sent = {}, children }: Resume): string[] {
  const own = Object.entries(sent).flatMap(([template, entries]) =>
    entries.flatMap((entry, index) => (entry === STANDING.kept ? template.replace('[]', `[${index}]`) : [])),
  );
  const below = Object.entries(children).flatMap(([path, { resume }]) =>
    keptIn(resume).map((inner) => joinPath(path, inner)),
  );
  return [...own, ...below];
}

/** The paths of the writes that the execution's last retry kept. */
export async function keptByLastRetry(decoder: PayloadDecoder, execution: Execution): Promise<string[]> {
  const [run = execution.run] = runsSinceRetry(execution);
  const resume = (await storedState(decoder, { run, name: execution.name }))?.state?.resume;
  return resume ? keptIn(resume) : [];
}
