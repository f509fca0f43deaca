/** A marker in a stored history guards its patch only if the run also depends on the patched branch. */
import { launch, ROOT } from '../support/processes.js';
import { historiesByPatch } from './histories/patches.js';
import { historyFile } from './histories/stored.js';

const patches = Object.entries<string[]>(historiesByPatch());

test.each(patches)('a stored history fails to replay on the old branch of %s', async (id, names) => {
  expect(names).not.toEqual([]);
  // The history that is named after the patch, if there is one, spares replaying the others.
  const own = names.filter((name) => `steptrail.${name}`.startsWith(`${id}.`));
  const files = (own.length > 0 ? own : names).map(historyFile);
  const replay = launch(process.execPath, [`${ROOT}test/compatibility/histories/replay.js`, '--without', id, ...files]);
  if ((await replay.exited) !== 0) throw new Error(replay.output);
  const errors = Object.values(JSON.parse(replay.stdout.trim().split('\n').at(-1)!));
  expect(errors).toContainEqual(expect.stringMatching(/nondeterminism/i));
});
